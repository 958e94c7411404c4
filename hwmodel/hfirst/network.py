"""HFirst as a network that a study can run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from ..core.errors import InputError
from ..core.network import Labels, Section
from ..core.saved import Arrays
from ..core.settings import Settings
from ..core.sharing import shared
from ..events.recording import Recordings
from ..power.target import PowerTarget
from ..readout.fixed import FixedLinear
from ..readout.linear import Linear
from . import plots
from .gateware.layout import Layout, row_lanes
from .kernel import Kernel
from .learning import learn_kernels
from .params import HFirstParams, LearnedParams, TemplateParams
from .templates import Templates
from .training import Readout, Training, train_linear

if TYPE_CHECKING:  # predicting needs neither, and starts faster without
    from ..power.hardware import FpgaHardware
    from .costs import Costs

IS_TRAINED_ELSEWHERE = False
MAX_FEATURES = 200_000
MOST_ROOT_BITS, MOST_ROOTED = 10, 4000  # the core has a table with the root of each count


class Target(Layout, PowerTarget):
    def layout(self, params: HFirstParams) -> Layout:
        """A large board has the room to update a row of the kernel in each cycle."""
        board = self.chosen_board if self.lanes is None else None
        return (
            self.model_copy(update={"lanes": row_lanes(params)})
            if board and board.is_large
            else self
        )


class Sections(Settings):
    hfirst: HFirstParams = HFirstParams()
    readout: Readout = Readout()
    training: Training = Training()
    templates: TemplateParams = TemplateParams()
    hardware: Target = Target()

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.hfirst.n_features > MAX_FEATURES:
            raise ValueError(
                f"C1 would give {self.hfirst.n_features:,} counts, and a classifier in hardware "
                f"takes at most {MAX_FEATURES:,}; raise hfirst.pool"
            )
        readout, periods = self.readout, (self.templates.refractory, self.templates.c2_refractory)
        self.hardware.check(self.hfirst, *periods * (readout.classifier == "templates"))
        if readout.square_root:
            _check_root_bits(readout.count_bits or 0)
        if readout.blur_orientations and self.training.learn_kernels:
            raise ValueError("learned kernels have no order for readout.blur_orientations")
        if readout.stop_margin is not None and (
            self.hfirst.time_bins == 1
            or readout.scaling == "pattern"
            or readout.classifier in ("libsvm", "templates")
        ):
            raise ValueError(
                "readout.stop_margin needs hfirst.time_bins of 2 or more, a classifier other than "
                "libsvm or templates, and a readout.scaling other than pattern"
            )
        return self


def _check_root_bits(bits: int) -> None:
    if bits > MOST_ROOT_BITS:
        raise InputError(f"with square_root, count_bits is at most {MOST_ROOT_BITS}, not {bits}")


@dataclass(frozen=True)
class Encoded:
    counts: NDArray[np.integer]
    recordings: Recordings
    """S2 needs the timing of spikes, which is cheaper to compute again than to keep."""

    def __getitem__(self, indices: NDArray[np.intp]) -> Encoded:
        return Encoded(self.counts[indices], self.recordings[indices])


@dataclass(frozen=True)
class HFirstDesign:
    settings: Sections
    params: HFirstParams
    """With the kernels, if they were learned."""
    classifier: FixedLinear | Templates
    unrounded: Linear | None = None

    def __post_init__(self) -> None:
        model, needed = self.classifier, self.params.n_features
        given = model.n_counts if isinstance(model, FixedLinear) else model.weights.shape[1]
        if given != needed:
            raise InputError(f"the classifier has {given} inputs, but C1 gives {needed} counts")
        if isinstance(model, FixedLinear) and model.intake.square_root:
            _check_root_bits(model.count_bits)

    def arrays(self) -> Arrays:
        kernels = {"kernels": self.params.kernels} if self.settings.training.learn_kernels else {}
        if isinstance(self.classifier, Templates):
            return {"templates": self.classifier.weights, **kernels}
        assert self.unrounded is not None
        return {
            **self.classifier.arrays(),
            "float_weights": self.unrounded.weights,
            "float_biases": self.unrounded.biases,
            **kernels,
        }

    def predict(self, recordings: Recordings, n_jobs: int | None) -> Labels:
        kernel = Kernel(self.params)
        if isinstance(self.classifier, Templates):
            return self.classifier.predict(kernel, recordings, n_jobs)
        return self.classifier.predict(kernel.counts(recordings, n_jobs))

    def assess(self, encoded: Encoded) -> tuple[Labels, Labels]:
        if isinstance(self.classifier, FixedLinear) and self.unrounded is not None:
            is_learned = self.settings.training.learn_kernels
            counts = _counts(self.params, encoded.recordings) if is_learned else encoded.counts
            return self.unrounded.predict(counts), self.classifier.predict(counts)
        labels = self.predict(encoded.recordings, -1)
        return labels, labels  # templates are whole numbers from the start

    def describe(self, recordings: Recordings) -> dict[str, Section]:
        return {
            "accuracy": {"hardware_is": "fixed point", "float_is": "before rounding"},
            "energy": self.hardware([]).fast_energy(recordings),
        }

    def plots(self, recordings: Recordings) -> Mapping[str, Callable[[Any], None]]:
        params, recording = self.params, recordings[0]
        return {
            "S1's kernels; red is positive.": partial(plots.draw_kernels, params),
            "Spikes for the first test recording.": partial(plots.draw_raster, params, recording),
        }

    def hardware(self, notes: Sequence[str]) -> FpgaHardware:
        from ..power.hardware import FpgaHardware
        from .gateware.core import HFirstCore
        from .golden import Golden

        params, target = self.params, self.settings.hardware
        layout = target.layout(params)
        golden = Golden(params, self.classifier, layout)
        return FpgaHardware(
            partial(HFirstCore, params=params, classifier=self.classifier, layout=layout),
            golden.case,
            golden.corners,
            target=target,
            notes=notes,
            processed=golden.processed,
            fast_model=lambda recordings: self.costs(recordings).workload(),
        )

    def costs(self, recordings: Recordings) -> Costs:
        from .costs import Costs
        from .flips import Flips, sample_flips
        from .operations import Operations, count_operations

        params, model = self.params, self.classifier
        layout = self.settings.hardware.layout(params)
        kernel, path = Kernel(params), layout.datapath(params)

        def count() -> Arrays:
            done = count_operations(kernel, self.classifier, path, recordings)
            return {
                "done": np.array(done),
                "flips": np.array(sample_flips(kernel, path, recordings)),
            }

        # Most classifiers' weights do not change what the core does with the spikes.
        own: list[Any] = [self.arrays(), self.settings.templates]
        if isinstance(model, FixedLinear) and model.intake.margin is None:
            own = [model.intake.square_root, model.intake.kept]
        else:
            own.append(self.settings.readout)
        found = shared(count, params, layout, own, list(recordings.names))
        done, flips = Operations(*found["done"].tolist()), Flips(*found["flips"].tolist())
        return Costs(params, self.classifier, layout, done, flips)


def encode(settings: Sections, recordings: Recordings, n_jobs: int | None) -> Encoded:
    if settings.training.learn_kernels:  # from each training set anew
        return Encoded(np.empty((len(recordings), 0), int), recordings)
    return Encoded(_counts(settings.hfirst, recordings, n_jobs=n_jobs), recordings)


def fit(settings: Sections, encoded: Encoded, labels: Labels, seed: int) -> HFirstDesign:
    from ..readout.training import to_fixed

    params, training, counts = settings.hfirst, settings.training, encoded.counts
    if training.learn_kernels:
        params = _with_kernels(params, learn_kernels(params, encoded.recordings, seed))
        counts = _counts(params, encoded.recordings)
    if not counts.any():
        raise InputError(
            "no training recording caused a C1 spike; check hfirst.threshold, hfirst.leak, "
            "hfirst.polarity and the times in [prepare], which are microseconds"
        )
    if len(originals := training.originals(len(labels))):
        copies = training.copied(encoded.recordings, params.sensor_size, seed)
        counts = np.vstack([counts, _counts(params, copies, training, seed)])
        labels = np.append(labels, labels[originals])
    if settings.readout.classifier == "templates":
        return HFirstDesign(settings, params, Templates.learn(counts, labels, settings.templates))
    unrounded = train_linear(counts, labels, params, settings.readout, seed)
    largest = min(int(counts.max()), MOST_ROOTED // 4 if settings.readout.square_root else np.inf)
    return HFirstDesign(settings, params, to_fixed(unrounded, largest, settings.readout), unrounded)


def restore(settings: Sections, arrays: Arrays, n_classes: int) -> HFirstDesign:
    params, readout = settings.hfirst, settings.readout
    if settings.training.learn_kernels:
        params = _with_kernels(params, arrays["kernels"])
    if readout.classifier == "templates":
        templates = arrays["templates"].astype(np.int64, casting="safe")
        if len(templates) != n_classes:
            raise InputError(f"has {len(templates)} templates for {n_classes} classes")
        return HFirstDesign(settings, params, Templates(templates, settings.templates))
    fixed = FixedLinear.restore(arrays, readout, n_classes, params.time_bins)
    if (fixed.intake.margin is None) != (readout.stop_margin is None):
        raise InputError("its margin does not go with its readout.stop_margin")
    form = (
        n_classes,
        fixed.pattern,
        fixed.voting,
        fixed.intake._replace(margin=readout.stop_margin),
    )
    unrounded = Linear(arrays["float_weights"], arrays["float_biases"], *form)
    return HFirstDesign(settings, params, fixed, unrounded)


def _with_kernels(params: HFirstParams, kernels: NDArray[Any]) -> HFirstParams:
    return LearnedParams.checked(dict(params) | {"learned": kernels.ravel().tolist()})


def _counts(
    params: HFirstParams, recordings: Recordings, *causes: Any, n_jobs: int | None = -1
) -> NDArray[np.integer]:
    """In the narrowest type, since a sweep keeps them on disk."""

    def count() -> Arrays:
        counts = Kernel(params).counts(recordings, n_jobs)
        return {"counts": counts.astype(np.min_scalar_type(counts.max(initial=0)))}

    return shared(count, params, *causes)["counts"]
