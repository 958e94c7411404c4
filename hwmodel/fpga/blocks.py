"""What blocks and cores have in common."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring


def fields(**shapes: Any) -> stream.Signature:
    """The signature of a stream whose payload has these fields."""
    return stream.Signature(data.StructLayout(shapes))


def tap(**shapes: Any) -> stream.Signature:
    """The signature of a stream that shows values and cannot hold them up."""
    return stream.Signature(data.StructLayout(shapes), always_ready=True)


def chain(m: Module, outer: wiring.Component, **stages: wiring.Component) -> None:
    """Add `stages` as submodules, joined in order between the streams `i` and `o` of `outer`."""
    source = wiring.flipped(outer.i)
    for name, stage in stages.items():
        m.submodules[name] = stage
        wiring.connect(m, source, stage.i)
        source = stage.o
    wiring.connect(m, source, wiring.flipped(outer.o))


def transfer(link: stream.Interface) -> Value:
    return link.valid & link.ready


def copy_fields(target: data.View, source: data.View) -> list[Any]:
    """Assignments for the fields that two layouts have in common."""
    available = dict(iter(source.shape()))
    return [target[name].eq(source[name]) for name, _ in target.shape() if name in available]


def smaller(a: Any, b: Any) -> Value:
    return Mux(a < b, a, b)


def larger(a: Any, b: Any) -> Value:
    return Mux(a > b, a, b)


def lowest_set(m: Module, bits: Value, name: str) -> Signal:
    """The index of the lowest set bit."""
    index = Signal(range(len(bits)), name=name)
    for i in reversed(range(len(bits))):
        with m.If(bits[i]):
            m.d.comb += index.eq(i)
    return index


class Block(wiring.Component):
    """A component that shows its activity to the energy estimate.

    Attributes:
        switching: High in the cycles in which the block's logic does work.
        accesses: For each of its memories, by name, the reads and writes in this cycle.
    """

    def __init__(self, members: Mapping[str, Any], *, memories: tuple[str, ...] = ()) -> None:
        super().__init__(dict(members))
        self.switching = Signal()
        self.accesses = {name: Signal(2, name=f"{name}_accesses") for name in memories}


class Core(wiring.Component):
    """A whole network: a stream `i` of input beats, and a stream `o` with a label per recording.

    Any other member is a tap, a stream that is always ready, which shows values on their way.

    Attributes:
        blocks: The direct submodules, by name.
        port_notes: What each stream (`event`) and each field (`event_t`) means.
        notes: Paragraphs for the top of the Verilog.
    """

    default_name: str
    blocks: Mapping[str, Block]
    port_notes: Mapping[str, str]
    notes: list[str]

    def streams(self) -> dict[str, stream.Interface]:
        """The streams by the prefix of their Verilog ports, in the order that data reaches them."""
        taps = [name for name in self.signature.members if name not in ("i", "o")]
        return {"event": self.i, **{name: getattr(self, name) for name in taps}, "label": self.o}

    def probes(self) -> dict[str, Signal]:
        """Activity signals, named `block` for logic and `block__memory` for memories."""
        probes = {}
        for name, block in self.blocks.items():
            probes[name] = block.switching
            probes |= {f"{name}__{memory}": count for memory, count in block.accesses.items()}
        return probes
