"""SSLCA as a network that a study can run."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from ..core.errors import InputError
from ..core.network import SILENT, Hardware, Labels, Section
from ..core.saved import Arrays
from ..core.settings import Settings
from ..core.sharing import shared
from ..events.recording import Recordings
from ..readout.fixed import FixedLinear
from ..readout.linear import Linear
from ..readout.params import ReadoutParams
from . import energy, plots
from .coder import Coder, Samples
from .intensities import Framing
from .params import SSLCAParams
from .patches import Grid
from .sizing import size
from .spice.settings import SpiceParams
from .trainer import Trainer

IS_TRAINED_ELSEWHERE = False
MAX_FEATURES = 200_000
RECONSTRUCTED = 100  # recordings


class Network(SSLCAParams, Framing):
    @property
    def grid(self) -> Grid:
        return Grid.of(self, self.n_inputs)


class Sections(Settings):
    sslca: Network = Field(default_factory=Network)
    readout: ReadoutParams = ReadoutParams()
    spice: SpiceParams = SpiceParams()

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        grid = self.sslca.grid
        size(self.sslca, grid.rows)
        if (features := grid.pooled_patches * self.sslca.n_neurons) > MAX_FEATURES:
            raise ValueError(
                f"the patches would give {features:,} counts, and a classifier takes at most "
                f"{MAX_FEATURES:,}; raise sslca.pool or sslca.patch_stride"
            )
        return self


@dataclass(frozen=True)
class SSLCADesign:
    settings: Sections
    coder: Coder
    classifier: FixedLinear
    yardstick: Linear | None = None
    """The classifier of the ideal LCA's codes, which is no part of a saved model."""

    def arrays(self) -> Arrays:
        return {**_coder_arrays(self.coder), **self.classifier.arrays()}

    def predict(self, recordings: Recordings, n_jobs: int | None) -> Labels:
        return self._answers(
            self.coder.respond(_framed(self.settings, recordings, n_jobs), n_jobs).counts
        )

    def assess(self, encoded: Samples) -> tuple[Labels, Labels]:
        assert self.yardstick is not None
        found = shared(lambda: _responses(self.coder, encoded), *self._coder_causes)
        return self.yardstick.predict(found["codes"]), self._answers(found["counts"])

    def describe(self, recordings: Recordings) -> dict[str, Section]:
        def text() -> Arrays:
            return {"json": np.array(json.dumps(self._description(recordings)))}

        return json.loads(
            shared(text, *self._coder_causes, len(self.classifier.weights))["json"].item()
        )

    def _description(self, recordings: Recordings) -> dict[str, Section]:
        params, coder, circuit = self.settings.sslca, self.coder, self.coder.circuit
        response = coder.respond(_framed(self.settings, recordings, -1), -1)
        originals, spiking, ideal = self._reconstructions(recordings).values()
        return {
            "accuracy": {"hardware_is": "circuit", "float_is": "the ideal LCA on the same weights"},
            "energy": energy.estimate(
                coder,
                response,
                recordings,
                n_inputs=params.n_inputs,
                outputs=len(self.classifier.weights),
            ),
            "circuit": {
                "rows": coder.grid.rows,
                "columns": params.n_neurons,
                "tiles": len(list(circuit.wiring.tiles(coder.grid.rows, params.n_neurons))),
                "presentations": coder.grid.presentations,
                "presentation_s": circuit.duration_s,
                "v_fire": circuit.v_fire,
                "c_neuron_f": circuit.c_neuron,
                "c_inhibit_f": circuit.c_inhibit if params.inhibited else None,
                "r_inhibit_ohm": circuit.r_inhibit if params.inhibited else None,
                "r_min_ohm": params.device.r_min_ohm,
                "r_max_ohm": params.device.r_max_ohm,
                "device": params.device.preset,
                "device_source": params.device.source,
                "spikes": float(response.counts.sum(axis=1).mean() / coder.grid.presentations),
                "sparsity": float(response.sparsity.mean()),
                "reconstruction_rmse": float(np.sqrt(np.mean((spiking - originals) ** 2))),
                "lca_rmse": float(np.sqrt(np.mean((ideal - originals) ** 2))),
            },
        }

    def plots(self, recordings: Recordings) -> Mapping[str, Callable[[Any], None]]:
        params = self.settings.sslca
        frame = params.sensor_size[::-1]
        held = self.coder.cells * params.device.r_min_ohm
        atoms = plots.side_by_side(held, *(self.coder.grid.patch if params.patch_size else frame))
        images = {
            name: plots.side_by_side(samples, *frame)
            for name, samples in self._reconstructions(recordings.sample(9)).items()
        }
        return {
            "The dictionary, as the cells hold it.": partial(plots.draw_dictionary, atoms),
            "Test recordings and their reconstructions, with the root mean square error.": partial(
                plots.draw_reconstructions, images
            ),
        }

    def hardware(self, notes: Sequence[str]) -> Hardware:
        from .spice.hardware import SpiceHardware

        return SpiceHardware(self.coder, self.settings.sslca, self.settings.spice)

    @property
    def _coder_causes(self) -> tuple[Any, ...]:
        return self.settings.sslca, _coder_arrays(self.coder)

    def _answers(self, counts: NDArray[Any]) -> Labels:
        return np.where(counts.any(axis=1), self.classifier.predict(counts), SILENT)

    def _reconstructions(self, recordings: Recordings) -> dict[str, Samples]:
        """From the counts before pooling."""
        samples = _framed(self.settings, recordings.sample(RECONSTRUCTED), -1)
        coder = self.coder
        if coder.grid.pool > 1:
            coder = replace(coder, grid=coder.grid._replace(pool=1))
        return {
            "input": samples,
            "circuit": coder.reconstruct(coder.respond(samples, -1).counts),
            "ideal LCA": coder.reconstruct(coder.settle(samples, -1)),
        }


def encode(settings: Sections, recordings: Recordings, n_jobs: int | None) -> Samples:
    framing = settings.sslca.model_dump(include={*Framing.model_fields})
    return shared(lambda: {"frames": _framed(settings, recordings, n_jobs)}, framing)["frames"]


def _framed(settings: Sections, recordings: Recordings, n_jobs: int | None) -> Samples:
    return settings.sslca.intensities(recordings, n_jobs, np.float32)


def fit(settings: Sections, encoded: Samples, labels: Labels, seed: int) -> SSLCADesign:
    from ..readout.training import to_fixed, train

    def learn() -> Arrays:
        trainer = Trainer(settings.sslca, encoded.shape[1], seed)
        trainer.fit(encoded)
        return {**_coder_arrays(trainer.coder), **_responses(trainer.coder, encoded)}

    learned, readout = shared(learn, settings.sslca, seed), settings.readout
    coder, counts = _restored_coder(settings, learned), learned["counts"]
    if (silent := np.mean(~counts.any(axis=1))) > 0.5:
        raise InputError(
            f"no column fired for {silent:.0%} of the training recordings. "
            + coder.why_silent(encoded)
        )
    classifier = to_fixed(train(counts, labels, readout, seed), counts.max(), readout)
    yardstick = train(learned["codes"], labels, readout, seed)
    return SSLCADesign(settings, coder, classifier, yardstick)


def _responses(coder: Coder, samples: Samples) -> Arrays:
    return {"counts": coder.respond(samples, -1).counts, "codes": coder.settle(samples, -1)}


def _coder_arrays(coder: Coder) -> Arrays:
    return {
        "dictionary": coder.weights,
        "conductances": coder.cells,
        "v_fire": coder.v_fire,
        "programming_j": np.array(coder.programming_j),
        "seed": np.array(coder.seed),
    }


def _restored_coder(settings: Sections, arrays: Arrays) -> Coder:
    params, grid = settings.sslca, settings.sslca.grid

    def floats(name: str, shape: tuple[int, ...], low: float, high: float) -> NDArray[np.float64]:
        values = np.array(arrays[name], np.float64, order="C")
        if values.shape != shape or not low <= values.min() <= values.max() <= high:
            raise InputError(f"{name} must have shape {shape}, and lie in [{low:g}, {high:g}]")
        return values

    shape, highest = (params.n_neurons, grid.rows), 1 / params.device.r_min_ohm
    return Coder(
        params,
        grid,
        int(arrays["seed"]),
        floats("dictionary", shape, 0, 1000),
        floats("conductances", shape, 1e-40 * highest, 1000 * highest),
        floats("v_fire", shape[:1], 1e-40, 1e40),
        float(arrays["programming_j"]),
    )


def restore(settings: Sections, arrays: Arrays, n_classes: int) -> SSLCADesign:
    coder = _restored_coder(settings, arrays)
    classifier = FixedLinear.restore(arrays, settings.readout, n_classes)
    if (given := classifier.n_counts) != coder.n_features:
        raise InputError(f"the classifier has {given} inputs, for {coder.n_features} counts")
    return SSLCADesign(settings, coder, classifier)
