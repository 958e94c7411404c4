"""HFirst's pictures in a report."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..events.recording import Events
from .kernel import Kernel
from .params import HFirstParams, LearnedParams

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_kernels(params: HFirstParams, figure: Figure) -> None:
    columns = min(params.orientations, 12)
    rows = -(-params.orientations // columns)
    figure.set_size_inches(0.75 * columns, 1.0 * rows)
    largest = np.abs(params.kernels).max()
    for i, weights in enumerate(params.kernels):
        axes = figure.add_subplot(rows, columns, i + 1)
        axes.imshow(weights, cmap="RdBu_r", vmin=-largest, vmax=largest)
        axes.set(xticks=[], yticks=[], title=f"{_angles(params)[i]:.0f}{_unit(params)}")


def draw_raster(params: HFirstParams, events: Events, figure: Figure) -> None:
    s1, c1 = Kernel(params).spikes(events)
    used = events[np.isin(events["p"], params.polarities)]
    figure.set_size_inches(9, 5)
    top, *layers = figure.subplots(3, sharex=True)
    top.scatter(used["t"] / 1000, used["y"], s=2, c="0.3", linewidths=0)
    top.set(ylabel=f"{len(used):,} events\nrow", ylim=(params.sensor_size[1] - 0.5, -0.5))
    heights = params.sensor_size[1], params.feature_shape[1]
    for axes, name, spikes, rows in zip(layers, ("S1", "C1"), (s1, c1), heights, strict=True):
        angles = _angles(params)[spikes["orientation"]]
        t_ms = spikes["tick"] * params.tick_us / 1000
        dots = axes.scatter(
            t_ms,
            spikes["y"],
            s=9,
            c=angles,
            cmap="hsv",
            vmin=0,
            vmax=_angles(params)[-1],
            linewidths=0,
        )
        axes.set(ylabel=f"{len(spikes):,} {name} spikes\nrow", ylim=(rows - 0.5, -0.5))
        axes.locator_params("y", integer=True)
    layers[-1].set_xlabel("time (ms)")
    figure.colorbar(dots, ax=layers, label="kernel", format=f"%g{_unit(params)}", pad=0.01)


def _angles(params: HFirstParams) -> NDArray[np.float64]:
    """Of each kernel and one more. Learned kernels have only numbers."""
    whole = 180 if _unit(params) else params.orientations
    return np.linspace(0, whole, params.orientations + 1)


def _unit(params: HFirstParams) -> str:
    return "" if isinstance(params, LearnedParams) else "°"
