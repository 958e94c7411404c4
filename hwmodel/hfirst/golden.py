"""What the HFirst core must do with a recording, in the form that co-simulation checks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.network import SILENT
from ..cosim.cases import Case, Rows, event_beats, table
from ..events.recording import Events, checked
from ..readout.fixed import FixedLinear
from ..readout.intake import ROOT_SCALE
from . import reference
from .corners import corner_recordings
from .gateware.layout import Layout
from .kernel import Kernel
from .params import HFirstParams
from .templates import Templates

MAX_TICKS = 1 << 28  # the core spends two cycles on each


@dataclass(frozen=True)
class Golden:
    params: HFirstParams
    classifier: FixedLinear | Templates
    layout: Layout

    def case(self, events: Events, name: str = "recording", *, by_reference: bool = False) -> Case:
        """From the kernel, or from the far slower reference."""
        params, classifier = self.params, self.classifier
        events = checked(events, params.sensor_size, name)
        if (ticks := int(events["t"].max(initial=0)) // params.tick_us) > MAX_TICKS:
            raise InputError(
                f"{name}: lasts {ticks:,} ticks; co-simulation's limit is {MAX_TICKS:,}"
            )
        s1, c1 = reference.spikes(events, params) if by_reference else self._kernel.spikes(events)
        counts = np.bincount(params.feature_index(c1), minlength=params.n_features)[None]
        limit = _stop_tick(params, classifier, counts)
        s1, c1 = s1[s1["tick"] < limit], c1[c1["tick"] < limit]
        wrap, features = 1 << self.layout.stamp_bits, params.feature_index(c1)
        columns = {field: c1[field] for field in c1.dtype.names or ()}
        expected = {"s1": _firings(s1, wrap), "c1": table(**columns | {"tick": c1["tick"] % wrap})}
        if isinstance(classifier, Templates):
            spikes = (
                reference.class_spikes(c1["tick"], features, classifier.weights, classifier.params)
                if by_reference
                else classifier.spikes(c1["tick"], features)
            )
            expected["s2"] = table(tick=spikes.s2[:, 0] % wrap, index=spikes.s2[:, 1])
            scores, label = classifier.scores(spikes), classifier.label(spikes)
        else:
            counts = np.bincount(features, minlength=params.n_features)[None]
            scores, label = classifier.scores(counts)[0], int(classifier.predict(counts)[0])
        expected["score"] = table(value=scores)
        expected["label"] = table(index=max(label, 0), silent=label == SILENT)
        beats = event_beats(events, self.layout.time_bits)
        return Case(name, beats, expected, self._max_cycles(len(beats), ticks, len(c1)))

    def processed(self, events: Events) -> Events:
        events = checked(events, self.params.sensor_size)
        events = events[np.isin(events["p"], self.params.polarities)]
        return until_stop(self._kernel, self.classifier, events)

    def corners(self) -> list[Case]:
        """Recordings that are hard on hardware, answered by the reference."""
        recordings = corner_recordings(self.params, self.layout.stamp_bits, self.layout.time_bits)
        return [
            self.case(events, f"corner case '{name}'", by_reference=True)
            for name, events in recordings.items()
        ]

    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self.params)

    def _max_cycles(self, beats: int, ticks: int, spikes: int) -> int:
        """Twice what the blocks would take if none ever overlapped another."""
        params, words = self.params, self.layout.datapath(self.params).words
        reach = params.kernel_size**2
        pixels = params.planes * params.sensor_size[0] * params.sensor_size[1]
        per_step = len(self.classifier.weights) + 12
        per_sweep = (2 * words + 3) * pixels + per_step + 8 * words + 60
        per_spike = 3 * (params.kernel_size // params.pool + 2) ** 2 + 3 * per_step
        if isinstance(self.classifier, FixedLinear) and self.classifier.intake.square_root:
            per_spike += 2 * ROOT_SCALE * per_step
        work = beats * ((2 * words + 4) * reach + 4 * words + 40) + 2 * ticks + spikes * per_spike
        work += (2 + params.time_bins + (ticks >> self.layout.stamp_bits - 1)) * per_sweep
        return 2 * (work + 2 * params.n_features + 8 * per_step)


def until_stop(kernel: Kernel, classifier: FixedLinear | Templates, events: Events) -> Events:
    """The events that come before the classifier is sure."""
    if isinstance(classifier, Templates) or classifier.intake.margin is None:
        return events
    limit = _stop_tick(kernel.params, classifier, kernel.spikes_by_event(events)[1][None])
    return events[kernel.params.ticks(events) < limit]


def _stop_tick(params: HFirstParams, classifier: FixedLinear | Templates, counts: Any) -> float:
    heard = params.time_bins if isinstance(classifier, Templates) else classifier.heard(counts)[0]
    return heard * params.bin_ticks if heard < params.time_bins else np.inf


def _firings(s1: Rows, wrap: int) -> Rows:
    """S1's spikes as the hardware sends them: a row per pixel, in the order of the walk."""
    s1 = s1[np.lexsort((s1["x"], s1["y"], s1["event"]))]
    starts = np.flatnonzero(
        np.any([np.diff(s1[key], prepend=-1) for key in ("event", "y", "x")], axis=0)
    )
    first = s1[starts]
    return table(
        tick=first["tick"] % wrap,
        x=first["x"],
        y=first["y"],
        orientations=np.bitwise_or.reduceat(1 << s1["orientation"], starts),
        polarity=first["polarity"],
        event=first["event"],
    )
