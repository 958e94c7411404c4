from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmodel.readout.fixed import FixedLinear
from hwmodel.readout.gateware.classifier import LinearClassifier
from hwmodel.readout.intake import Intake
from tests.support import simulate


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(2, 5), st.integers(1, 6)),
    form=st.tuples(st.booleans(), st.booleans(), st.integers(1, 5)),
    largest=st.sampled_from([0, 1, 127]),
    stall=st.sampled_from([0, 0.4]),
    loaded=st.booleans(),
    square_root=st.booleans(),
)
def test_equals_the_golden_model(seed, shape, form, largest, stall, loaded, square_root):
    """Without stalls, repeats of a feature arrive in consecutive cycles."""
    rng, (classes, features), voting = np.random.default_rng(seed), shape, form[1]
    outputs = classes * (classes - 1) // 2 if voting else classes
    weights = rng.choice([-largest - 1, 0, largest], (outputs, features))
    biases = rng.integers(-9 * largest - 1, 9 * largest + 1, outputs)
    form = (*form[:2], form[2] + 3 * square_root, 8, Intake(square_root))
    model = FixedLinear(weights, biases, classes, *form)
    spikes = [rng.integers(0, features, count) for count in (60, 0, 7)]
    beats = [beat for each in spikes for beat in [*({"index": int(i)} for i in each), {"end": 1}]]
    built = replace(model, weights=~weights, biases=0 * model.biases) if loaded else model
    words = model.words if loaded else ()
    classifier = LinearClassifier(model=built)
    log = simulate(classifier, beats, until=3, cycles=60_000, stall=stall, words=words)

    counts = np.array([np.bincount(each, minlength=features) for each in spikes])
    assert [out["value"] for name, out, _ in log if name == "score"] == model.scores(
        counts
    ).ravel().tolist()
    assert [out["index"] for name, out, _ in log if name == "o"] == model.predict(counts).tolist()
