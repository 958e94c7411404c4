"""The fast energy model: the activity of the core's netlist, without synthesis or simulation.

Accesses to RAM follow from the operations. Flip-flops and toggles are sums of terms whose weights,
in costs.toml, are fitted to netlists by the `costs` benchmark.
"""

from collections import Counter
from math import prod

from amaranth.utils import ceil_log2

from ..core.fixed import signed_bits
from ..fpga.capacity import block_rams, sprams
from ..fpga.ram import RamModule
from ..power.activity import Activity
from ..power.fitted import FittedCosts, Terms
from ..readout.fixed import FixedLinear
from ..readout.intake import Intake
from .flips import Flips
from .gateware.bank import bank_depth, stage_names
from .gateware.layout import Layout
from .operations import Operations
from .params import HFirstParams
from .templates import COUNT_BITS, WEIGHT_BITS, Templates

OVERLAP = 3  # the blocks' cycles add up as a norm of this order: between their sum and the largest


class Costs(FittedCosts):
    package = __package__

    def __init__(
        self,
        params: HFirstParams,
        classifier: FixedLinear | Templates,
        layout: Layout,
        done: Operations,
        flips: Flips,
    ) -> None:
        self._flips, self.duration_s = flips, done.duration_us / 1e6
        self._params, self._classifier, self._layout, self._done = params, classifier, layout, done
        self._path = path = layout.datapath(params)
        self._depth, self._outputs = bank_depth(params, path), len(classifier.weights)
        self._word_bits = path.lanes * params.potential_bits + layout.stamp_bits + 1
        self._refreshes = done.ticks // (1 << layout.stamp_bits - 1)
        self._steps = path.words * done.windows + (1 + self._refreshes) * self._depth
        self._in_spram = RamModule(self._word_bits, self._depth, path.single_port).wants_spram
        rows = 1 << 2 * ceil_log2(params.kernel_size) + ceil_log2(path.words)
        width = path.lanes * signed_bits(params.kernels)
        self._kernel_rams = prod(block_rams(width, rows, is_constant=True))
        self._kernel_bits_in_logic = (
            0 if self._kernel_rams else params.kernels.size * signed_bits(params.kernels)
        )
        self._cells = params.n_neurons // params.orientations
        sweeps = params.time_bins + self._refreshes
        self._features = classifier.weights.shape[1]
        self._cell_visits = done.firings + done.scanned + sweeps * self._cells
        self._additions, self._closing = done.integrated * self._outputs, 4.0 * self._outputs
        if isinstance(classifier, FixedLinear):
            span = done.highest_count - done.lowest_count
            rows = done.lowest_count * self._features + span if classifier.pattern else 1
            self._additions += rows * self._outputs
            self._closing += self._features + rows * (self._outputs + 3)
            if classifier.intake.margin is not None:  # the core drains, and then only drops beats
                self._closing += 3 * self._cells + done.beats * (1 - done.heard)
        self.cycles = self._overlapped()

    def _overlapped(self) -> float:
        done, is_linear = self._done, isinstance(self._classifier, FixedLinear)
        blocks = [
            done.beats * done.heard + 2 * done.ticks,
            (1 + self._path.single_port) * self._steps,
            4 * done.firings + 3 * done.scanned + done.spikes,
            done.integrated * self._outputs + done.spikes * (3 if is_linear else 6),
        ]
        return sum(each**OVERLAP for each in blocks) ** (1 / OVERLAP) + self._closing

    def accesses(self) -> Activity:
        params, path, done, model = self._params, self._path, self._done, self._classifier
        accesses: Activity = Counter()  # type: ignore[assignment]

        def add(block: str, width: int, depth: int, reads: float, writes: float = 0) -> None:
            across, down = block_rams(width, depth)
            accesses[block, "block_ram"] += across * (down * reads + writes)

        sweep = params.planes * params.sensor_size[0] * params.sensor_size[1] * path.words
        reads = path.words * done.pixels + self._refreshes * sweep
        writes = reads - path.words * done.resting + sweep
        if self._in_spram:
            across, down = sprams(self._word_bits, self._depth)
            accesses["s1", "spram"] = across * (down * reads + writes)
        else:
            add("s1", self._word_bits, self._depth, reads, writes)
        accesses["s1", "block_ram"] += self._kernel_rams * path.words * done.pixels
        cell_bits = self._layout.stamp_bits + 2 + ceil_log2(params.orientations)
        add("c1", cell_bits, self._cells, self._cell_visits, 2 * done.spikes + self._cells)
        if isinstance(model, FixedLinear):
            counted = done.integrated + 2 * self._features
            add("classifier", model.counter_bits, self._features, counted, counted)
            if model.intake.kept is not None:
                add("classifier", ceil_log2(self._features) + 1, model.n_counts, done.spikes)
            add("classifier", model.weight_bits, model.weights.size, self._additions)
            add("classifier", model.score_bits, self._outputs, self._additions, self._additions)
        else:
            add("classifier", WEIGHT_BITS, model.weights.size, self._additions)
            bits = model.params.potential_bits
            add("classifier", bits, self._outputs, self._additions, self._additions)
        return accesses

    def terms(self) -> dict[tuple[str, str], Terms]:
        params, path, done, model = self._params, self._path, self._done, self._classifier
        stamp_bits, stages = self._layout.stamp_bits, len(stage_names(path))
        is_linear, wide = isinstance(model, FixedLinear), not path.single_port
        sum_bits = model.score_bits if isinstance(model, FixedLinear) else COUNT_BITS
        intake, has_bins = getattr(model, "intake", Intake()), params.time_bins > 1
        has_roots, stops = intake.square_root, intake.margin is not None
        words, lane_bits = path.words * done.pixels, path.lanes * params.potential_bits
        flips = {name: each * words * path.lanes for name, each in self._flips._asdict().items()}
        flips["sign"] *= params.potential_bits
        stacked = 1 if self._in_spram else max(block_rams(self._word_bits, self._depth)[1], 1)
        s1 = {
            "steps": self._steps,
            "narrow_steps": self._steps * (not wide),
            "stages": self._steps * stages,
            "bank_stages": self._steps * stages * path.banks,
            "firings": done.firings * params.orientations * path.banks,
            "kernels_in_logic": words * self._kernel_bits_in_logic,
            "lanes_from_logic": words * path.lanes * bool(self._kernel_bits_in_logic),
            "stacked_old": flips["old"] * (stacked - 1),  # through the blocks' multiplexer
            **flips,
            "bank_amount": flips["amount"] / path.lanes,
            "waiting_new": flips["new"] * (path.words - 1),
            **{f"wide_{name}": flips[name] * wide for name in ("old", "new")},
        }
        toggles = {
            "s1": s1,
            "c1": {"firings": done.firings, "scanned": done.scanned, "cells": self._cells},
            "classifier": {
                "sum_bits": self._additions * sum_bits * is_linear,
                "template_additions": self._additions * (not is_linear),
                "features": self._features * is_linear,
                "products": self._additions * model.weight_bits * has_roots,
            },
            "binner": {"events": done.events * has_bins, "beats": done.beats * has_bins},
            "ticker": {"beats": done.beats, "events": done.events, "ticks": done.ticks},
        }
        flip_flops = {
            "s1": {
                "narrow": not wide,
                "wide": wide,
                "lanes": path.banks * path.lanes,
                "lane_bits": path.banks * lane_bits,
                "wide_lane_bits": path.banks * lane_bits * wide,
                "waiting_lane_bits": path.banks * lane_bits * (path.words - 1),
                "stage_bits": path.banks * stages * (stamp_bits + ceil_log2(self._depth)),
                "stages": stages,
            },
            "c1": {"fixed": 1, "stamp_bits": stamp_bits},
            "classifier": {
                "fixed": 1,
                "sum_bits": sum_bits,
                "templates": not is_linear,
                "roots": has_roots,
                "lead_bits": sum_bits * stops,
            },
            "binner": {"fixed": has_bins, "stamp_bits": stamp_bits * has_bins},
            "ticker": {"fixed": 1, "stamp_bits": stamp_bits},
        }
        return self.by_measure(toggles, flip_flops)
