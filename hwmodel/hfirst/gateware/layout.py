"""Choices that shape the hardware without changing its answers."""

from pydantic import Field

from ...core.errors import InputError
from ...core.settings import Settings
from ..params import HFirstParams

SPRAM_BITS = 64  # the four single-port RAMs of an iCE40 UP5K, side by side


class Layout(Settings):
    lanes: int | None = Field(default=None, ge=1, le=60)
    """Orientations updated at once; by default as many as fit a 64-bit memory word."""
    stamp_bits: int = Field(default=15, ge=2, le=24)
    """Width of a stored tick. Narrower stamps are refreshed more often."""
    time_bits: int = Field(default=32, ge=2, le=48)
    """Width of the `event_t` port."""

    def lanes_for(self, params: HFirstParams) -> int:
        most = self.lanes or (SPRAM_BITS - self.stamp_bits - 1) // params.potential_bits
        words = -(-params.orientations // most)
        return -(-params.orientations // words)

    def words_for(self, params: HFirstParams) -> int:
        """Memory words in a pixel."""
        return -(-params.orientations // self.lanes_for(params))

    def check(self, *, tick_us: int, refractory: int) -> None:
        for name, bits, needed, cause in [
            ("stamp_bits", self.stamp_bits, refractory.bit_length() + 1, f"{refractory=}"),
            ("time_bits", self.time_bits, tick_us.bit_length() + 1, f"{tick_us=}"),
        ]:
            if bits < needed:
                raise InputError(f"{name} must be at least {needed} for {cause}, not {bits}")
