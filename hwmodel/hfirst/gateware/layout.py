"""Choices that shape the hardware without changing its answers."""

from typing import NamedTuple

from amaranth.utils import ceil_log2
from pydantic import Field

from ...core.errors import InputError
from ...core.settings import Settings
from ..params import HFirstParams

SPRAM_BITS = 64  # the four single-port RAMs of an iCE40 UP5K, side by side


class Datapath(NamedTuple):
    lanes: int
    """Of each bank."""
    words: int
    """In a pixel."""
    across: int
    down: int
    """Banks, which tile the sensor. Both are powers of two."""
    single_port: bool

    @property
    def banks(self) -> int:
        return self.across * self.down


class Layout(Settings):
    lanes: int | None = Field(default=None, ge=1, le=4096)
    """The most neurons updated at once; by default as many as fit a 64-bit memory word."""
    stamp_bits: int = Field(default=15, ge=2, le=24)
    """Width of a stored tick. Narrower stamps are refreshed more often."""
    time_bits: int = Field(default=32, ge=2, le=48)
    """Width of the `event_t` port."""

    def datapath(self, params: HFirstParams) -> Datapath:
        narrow = (SPRAM_BITS - self.stamp_bits - 1) // params.potential_bits
        most = self.lanes or narrow
        words = -(-params.orientations // most)
        lanes, side = -(-params.orientations // words), 1 << ceil_log2(params.kernel_size)
        banks = 1 << max(most // params.orientations, 1).bit_length() - 1
        across = min(banks, side)
        return Datapath(lanes, words, across, min(banks // across, side), most <= narrow)

    def check(self, params: HFirstParams, *other_periods: int) -> None:
        refractory, tick_us = max([params.refractory, *other_periods]), params.tick_us
        bin_ticks = params.bin_ticks if params.time_bins > 1 else 1
        for name, bits, needed, cause in [
            ("stamp_bits", self.stamp_bits, refractory.bit_length() + 1, f"{refractory=}"),
            ("stamp_bits", self.stamp_bits, ceil_log2(bin_ticks) + 1, f"{bin_ticks=}"),
            ("time_bits", self.time_bits, tick_us.bit_length() + 1, f"{tick_us=}"),
        ]:
            if bits < needed:
                raise InputError(f"{name} must be at least {needed} for {cause}, not {bits}")


def row_lanes(params: HFirstParams) -> int:
    """The lanes that update a row of the kernel in each cycle."""
    return params.orientations << ceil_log2(params.kernel_size)
