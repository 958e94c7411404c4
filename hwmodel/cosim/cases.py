"""What to send to a core, and what its golden model says must come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core import saved
from ..core.files import StrPath
from ..events.recording import Events

Rows = NDArray[np.void]

CAUSE = "event"  # a column that is no port: the index of an event in its recording
NO_EVENT = -1


@dataclass(frozen=True)
class Case:
    """One recording. Each array has a row per transfer and a field per port of its stream."""

    name: str
    beats: Rows
    expected: Mapping[str, Rows]
    """By stream, in the order that data reaches them; the last is `label`, with one row."""
    max_cycles: int
    """A core that takes longer without being stalled has hung."""


def table(**columns: ArrayLike) -> Rows:
    """Columns of whole numbers as a structured array."""
    rows = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns.values())))
    return rows.astype(np.int64).view([(name, np.int64) for name in columns]).ravel()


def port_fields(rows: Rows) -> list[str]:
    return [name for name in rows.dtype.names or () if name != CAUSE]


def event_beats(events: Events, time_bits: int) -> Rows:
    """Events as beats, with empty ones to bridge silences that would otherwise wrap unseen."""
    if not len(events):
        return table(t=0, x=0, y=0, p=0, keep=0, last=1, event=NO_EVENT)
    index, longest = np.arange(len(events)), 1 << time_bits - 1
    t = events["t"]
    fillers = np.maximum(np.diff(t, prepend=0) - 1, 0) // longest
    source = np.repeat(index, fillers + 1)
    steps_early = np.cumsum(fillers + 1)[source] - 1 - np.arange(len(source))
    keep = steps_early == 0
    return table(
        t=(t[source] - steps_early * longest) % (1 << time_bits),
        **{field: events[field][source] for field in "xyp"},
        keep=keep,
        last=keep & (source == len(events) - 1),
        event=np.where(keep, source, NO_EVENT),
    )


def save_cases(path: StrPath, cases: Sequence[Case]) -> None:
    listed: list[dict[str, Any]] = []
    arrays = {}
    for i, case in enumerate(cases):
        listed.append(
            {"name": case.name, "max_cycles": case.max_cycles, "streams": [*case.expected]}
        )
        arrays[f"{i}_event"] = case.beats
        arrays |= {f"{i}_{stream}": rows for stream, rows in case.expected.items()}
    saved.save(path, "vectors", {"cases": listed}, arrays)


def load_cases(path: StrPath) -> list[Case]:
    """Read the `vectors.npz` of a generated testbench."""
    with saved.opened(path, "vectors") as (header, arrays):
        return [
            Case(
                case["name"],
                arrays[f"{i}_event"],
                {stream: arrays[f"{i}_{stream}"] for stream in case["streams"]},
                case["max_cycles"],
            )
            for i, case in enumerate(header["cases"])
        ]
