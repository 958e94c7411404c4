"""The settings of a linear read-out."""

from typing import Literal

from pydantic import Field

from ..core.settings import Settings
from .scaling import Scaling

Classifier = Literal["perceptron", "softmax", "liblinear", "libsvm"]


class ReadoutParams(Settings):
    classifier: Classifier = "liblinear"
    """`libsvm` is one-against-one; the others have one output per class."""
    scaling: Scaling = "pattern"
    """Min-max scaling of each recording (`pattern`), of each `feature`, or `none`."""
    solver: int = Field(default=1, ge=0, le=7)
    """LIBLINEAR's `-s`."""
    C: float = Field(default=1.0, gt=0)
    """Cost of a margin error, for LIBLINEAR and LIBSVM."""
    tolerance: float | None = Field(default=None, gt=0)
    """Stopping tolerance; by default the library's own."""
    bias: bool = True
    """Learn a bias for each output. LIBSVM always does."""
    epochs: int | None = Field(default=None, ge=1)
    """Passes over the data; by default 100 for the perceptron and 1,500 for softmax."""
    batch_size: int = Field(default=500, ge=1)
    """Recordings in a softmax mini-batch."""
    learning_rate: float = Field(default=0.1, gt=0)
    """Step size of softmax."""
    square_root: bool = False
    """Classify the square roots of the counts, from a table."""
    weight_bits: int = Field(default=8, ge=2, le=24)
    """Width of a fixed-point weight."""
    count_bits: int | None = Field(default=None, ge=1, le=24)
    """Width of a spike counter, which saturates; by default four times the largest in training."""

    def votes(self, n_classes: int) -> bool:
        """Whether there is an output for each pair of classes."""
        return self.classifier == "libsvm" and n_classes > 2
