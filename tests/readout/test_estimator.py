import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, minmax_scale
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from hwmodel import LinearReadout

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

COUNTS, LABELS = load_digits(return_X_y=True)
COUNTS = COUNTS.astype(int) + np.arange(len(COUNTS))[:, None] % 3  # smallest counts above zero too
TRAIN, TEST = slice(0, None, 3), slice(1, None, 3)
CLASSIFIERS = [
    {"classifier": "perceptron"},
    {"classifier": "softmax"},
    {"classifier": "softmax", "bias": False},
    *({"classifier": "liblinear", "solver": solver} for solver in range(8)),
    {"classifier": "libsvm"},
]
SCALERS = {
    "none": FunctionTransformer(),
    "pattern": FunctionTransformer(minmax_scale, kw_args={"axis": 1}),
    "feature": MinMaxScaler(),
}


@parametrize_with_checks(
    [
        LinearReadout(),
        LinearReadout("softmax", scaling="feature", epochs=200),
        LinearReadout("libsvm", scaling="none"),
    ]
)
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scaling", SCALERS)
@pytest.mark.parametrize(
    "options", CLASSIFIERS, ids=lambda options: "-".join(map(str, options.values()))
)
def test_each_learns_and_survives_quantisation(options, scaling):
    readout = LinearReadout(scaling=scaling, **options).fit(COUNTS[TRAIN], LABELS[TRAIN])
    answers = readout.predict(COUNTS[TEST])
    assert (answers == LABELS[TEST]).mean() > 0.88
    ranked = np.sort(readout.decision_function(COUNTS[TEST]))
    is_tied = (ranked[:, -1] == ranked[:, -2]) & (options["classifier"] == "perceptron")
    for bits, agreement in [(8, 0.98), (20, 1.0)]:
        fixed = readout.set_params(weight_bits=bits).quantise()
        assert np.abs(fixed.weights).max() < 1 << bits - 1
        assert (fixed.predict(COUNTS[TEST]) == answers)[~is_tied].mean() >= agreement


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize("scaling", SCALERS)
@pytest.mark.parametrize(
    ("options", "theirs"),
    [
        ({"classifier": "libsvm", "C": 5}, SVC(kernel="linear", C=5)),
        ({"solver": 2}, LinearSVC(dual=False, tol=0.01)),
        ({"solver": 0}, OneVsRestClassifier(LogisticRegression(solver="liblinear", tol=0.01))),
    ],
)
def test_answers_equal_scikit_learns(options, theirs, scaling, classes):
    labels = LABELS[TRAIN] % classes
    ours = LinearReadout(scaling=scaling, **options).fit(COUNTS[TRAIN], labels)
    theirs = make_pipeline(SCALERS[scaling], theirs).fit(COUNTS[TRAIN].astype(float), labels)
    assert (ours.predict(COUNTS[TEST]) == theirs.predict(COUNTS[TEST].astype(float))).mean() > 0.995


@pytest.mark.parametrize("classes", [3, 10])
@pytest.mark.parametrize("bias", [True, False])
def test_the_perceptron_is_scikit_learns(bias, classes):
    inputs, labels = COUNTS[:201], LABELS[:201] % classes
    theirs = Perceptron(fit_intercept=bias, shuffle=False)
    for epoch in range(7):
        order = np.random.default_rng([0, epoch]).permutation(201)
        theirs.partial_fit(inputs[order], labels[order], classes=range(classes))
    ours = LinearReadout("perceptron", scaling="none", epochs=7, bias=bias).fit(inputs, labels)
    assert np.array_equal(ours.model_.weights, theirs.coef_)
    assert np.array_equal(ours.model_.biases, theirs.intercept_)


def test_the_eight_solvers_differ_and_l1_is_sparse():
    weights = [
        LinearReadout(solver=solver).fit(COUNTS[TRAIN], LABELS[TRAIN]).model_.weights
        for solver in range(8)
    ]
    assert len({each.tobytes() for each in weights}) == 8
    assert [solver for solver in range(8) if (weights[solver] == 0).mean() > 0.3] == [5, 6]


@pytest.mark.parametrize(("count", "classes"), [(60, 10), (61, 7), (203, 10), (203, 12)])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("least", [0, 14], ids=["dense", "sparse"])
def test_softmax_follows_the_update_rule(least, bias, count, classes):
    inputs, labels = (COUNTS * (least <= COUNTS))[:count] / 4, np.arange(count) % classes
    weights, biases = np.zeros((classes, 64)), np.zeros(classes)
    order = np.random.default_rng(0).permutation(count)
    for batch in np.split(order, range(45, count, 45)) * 3:
        output = np.exp(inputs[batch] @ weights.T + biases)
        error = np.eye(classes)[labels[batch]] - output / output.sum(axis=1, keepdims=True)
        weights += 0.01 * error.T @ inputs[batch] / len(batch)
        biases += 0.01 * error.mean(axis=0) * bias
    options = {"scaling": "none", "epochs": 3, "batch_size": 45, "learning_rate": 0.01}
    model = LinearReadout("softmax", bias=bias, **options).fit(inputs, labels).model_
    assert np.allclose(model.weights, weights, atol=1e-6)
    assert np.allclose(model.biases, biases, atol=1e-6)


def test_counters_leave_room_above_the_training_data():
    fixed = LinearReadout().fit(COUNTS * 100, LABELS).quantise()
    assert 1 << fixed.count_bits > 4 * 1800


def test_divergence_and_fractional_counts_are_refused():
    with pytest.raises(ValueError, match="diverged"):
        LinearReadout("softmax", learning_rate=1e42, epochs=3).fit(COUNTS, LABELS)
    fixed = LinearReadout().fit(COUNTS, LABELS).quantise()
    assert np.array_equal(fixed.scores(COUNTS * 1.0), fixed.scores(COUNTS))
    with pytest.raises(ValueError, match="whole numbers"):
        fixed.predict(COUNTS / 3)
