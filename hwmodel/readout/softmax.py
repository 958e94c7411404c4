"""Softmax regression by mini-batch gradient descent (the thesis's equation 4.1)."""

import numpy as np
from numpy.typing import NDArray

from ..core.progress import stage


def train_softmax(
    features: NDArray[np.float64],
    labels: NDArray[np.intp],
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    bias: bool,
    seed: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Weights [class, feature] and biases, from zero. As in the thesis, one shuffle serves all."""
    order = np.random.default_rng(seed).permutation(len(labels))
    inputs, classes = features.astype(np.float32)[order], labels.max() + 1
    wanted = np.eye(classes, dtype=np.float32)[:, labels[order]]
    weights = np.zeros((classes, inputs.shape[1]), np.float32)
    biases = np.zeros((classes, 1), np.float32)
    with stage("Softmax", epochs) as advance, np.errstate(all="ignore"):  # the caller checks
        for _ in range(epochs):
            for start in range(0, len(inputs), batch_size):
                batch = inputs[start : start + batch_size]
                output = weights @ batch.T + biases
                # The floor keeps tiny probabilities out of the processor's slow subnormal range.
                output = np.exp(np.maximum(output - output.max(axis=0), -40))
                error = wanted[:, start : start + batch_size] - output / output.sum(axis=0)
                error *= learning_rate / len(batch)
                weights += error @ batch
                if bias:
                    biases += error.sum(axis=1, keepdims=True)
            advance(1)
    return weights.astype(np.float64), biases[:, 0].astype(np.float64)
