"""The parameters that the reference, the kernel and learning share."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..core.settings import Settings

MAX_WIDTHS = 10_000


class SSLCAParams(Settings):
    n_neurons: int = Field(default=100, ge=1, le=65_536)
    """Columns of the crossbar."""
    bias: float = Field(default=0.3, ge=0, lt=1)
    """The input that stands for intensity 0."""
    n_spikes: int = Field(default=10, ge=1, le=1000)
    """Output spikes expected in a presentation, which sets its length."""
    rf_avg: float = 0.35
    """The mean weight that the circuit is sized for."""
    n_epochs: int = Field(default=1, ge=0)
    """Passes over the training data."""
    inhibited: bool = True
    """Whether a spike inhibits the rows that caused it."""
    gaps: Literal["uniform", "poisson"] = "uniform"
    """How the gaps between a row's pulses are distributed."""
    learning_rate: float | None = Field(default=None, gt=0)
    """A fixed rate for Oja's rule; by default AdaDelta sets each weight's own."""
    homeostasis: bool = True
    """In training, lower the threshold of a column that stays silent."""
    r_min_ohm: float = Field(default=52e3, gt=0)
    """A memristor at weight 1."""
    r_max_ohm: float = Field(default=207e3, gt=0)
    """A memristor at its lowest weight."""
    vcc_v: float = Field(default=0.7, gt=0)
    pulse_s: float = Field(default=0.4e-9, gt=0)
    """Width of an input pulse."""
    max_duty: float = Field(default=0.5, gt=0, le=1)
    """Duty cycle of a row at intensity 1."""
    charge_s: float = Field(default=0.8e-9, gt=0)
    """Planned time for a column to reach its threshold."""
    spike_s: float = Field(default=0.2e-9, gt=0)
    """Width of an output spike."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.r_min_ohm >= self.r_max_ohm:
            raise ValueError(
                f"r_min_ohm ({self.r_min_ohm:g}) must be below r_max_ohm ({self.r_max_ohm:g})"
            )
        if not self.lowest_weight <= self.rf_avg <= 1:
            raise ValueError(
                f"rf_avg must lie in the device's range of weights, {self.lowest_weight:.3g} to 1, "
                f"not {self.rf_avg}"
            )
        if self.duration_s > MAX_WIDTHS * min(self.pulse_s, self.charge_s, self.spike_s):
            raise ValueError(
                f"a presentation of {self.duration_s:g} s may last at most {MAX_WIDTHS:,} "
                "times each of pulse_s, charge_s and spike_s"
            )
        return self

    @property
    def lowest_weight(self) -> float:
        return self.r_min_ohm / self.r_max_ohm

    @property
    def duration_s(self) -> float:
        """Of a presentation."""
        return self.n_spikes * (self.charge_s + self.spike_s)
