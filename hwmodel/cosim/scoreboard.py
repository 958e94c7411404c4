"""Comparing what a core did with what it should have done."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..events.recording import describe_event
from .cases import CAUSE, Case, Rows, port_fields


@dataclass(frozen=True)
class Mismatch:
    message: str
    stream: str
    position: int
    """Of the first wrong, missing or extra transfer on that stream."""
    beat: int
    """The input beat that is to blame."""


def compare(case: Case, observed: Mapping[str, Rows]) -> Mismatch | None:
    """The first difference on the earliest stream that has one.

    Observed rows have the expected fields, and `beats`: how many the core had taken by then.
    """
    for stream, wanted in case.expected.items():
        got, fields = observed[stream], port_fields(wanted)
        common = min(len(wanted), len(got))
        differs = np.any(
            [wanted[field][:common] != got[field][:common] for field in fields], axis=0
        )
        if not differs.any() and len(wanted) == len(got):
            continue
        position = int(differs.argmax()) if differs.any() else common
        beat, certain = len(case.beats) - 1, True
        if CAUSE in (wanted.dtype.names or ()):
            due = wanted[CAUSE][position : position + 1]
            beat = int(np.argmax(case.beats[CAUSE] == due[0])) if len(due) else beat
            # A spike that came before its supposed cause is an extra one, from an event in flight.
            if position < len(got) and (got["beats"][position] <= beat or not len(due)):
                beat, certain = int(np.clip(got["beats"][position] - 1, 0, beat)), False
        message = (
            f"{case.name}: {_blame(case, beat, certain)}: {stream} {position} should be "
            f"{_show(wanted, position, fields)}, but is {_show(got, position, fields)}"
        )
        return Mismatch(message, stream, position, beat)
    return None


def _blame(case: Case, beat: int, certain: bool) -> str:
    earlier = case.beats[: beat + 1]
    events = earlier[earlier[CAUSE] >= 0]
    if not len(events):
        return "before any event"
    where = "at" if certain else "at or just before"
    return f"{where} event {events[-1][CAUSE]} {describe_event(events[-1])}"


def _show(rows: Rows, position: int, fields: list[str]) -> str:
    if position >= len(rows):
        return "absent"
    return "(" + ", ".join(f"{field}={rows[field][position]}" for field in fields) + ")"
