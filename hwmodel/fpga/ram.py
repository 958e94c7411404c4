"""A memory that fits the iCE40 UltraPlus's SPRAM."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amaranth import ClockSignal, Instance, Module, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

SPRAM_WORTHY_BITS = 32 * 1024  # a smaller memory is cheaper in block RAM


class RamModule(NamedTuple):
    name: str
    width: int
    depth: int
    address_bits: int

    @property
    def wants_spram(self) -> bool:
        return self.width * self.depth > SPRAM_WORTHY_BITS


@dataclass
class Export:
    """The platform during Verilog export. It collects the RAM modules that the file must define."""

    prefix: str
    rams: list[RamModule] = field(default_factory=list)


class SinglePortRam(wiring.Component):
    """In each cycle one read, one write or neither. A read's data comes a cycle later, and stays.

    It starts with unknown contents. Amaranth gives every memory initial contents, which rules out
    SPRAM and takes gigabytes to emit for a large sensor, so exports use plain Verilog instead.
    """

    def __init__(self, *, shape: data.Layout, depth: int) -> None:
        self._shape, self._depth = shape, depth
        super().__init__(
            {
                "address": In(range(max(depth, 2))),
                "read": In(1),
                "write": In(1),
                "write_data": In(shape),
                "read_data": Out(shape),
            }
        )

    def elaborate(self, platform: Any) -> Module | Instance:
        if isinstance(platform, Export):
            name = f"{platform.prefix}_ram{len(platform.rams)}"
            platform.rams.append(RamModule(name, self._shape.size, self._depth, len(self.address)))
            ports = [
                ("i" if member.flow == In else "o", port, Value.cast(getattr(self, port)))
                for port, member in self.signature.members.items()
            ]
            return Instance(name, ("i", "clk", ClockSignal()), *ports)
        m = Module()
        m.submodules.words = words = memory.Memory(shape=self._shape, depth=self._depth, init=[])
        read, write = words.read_port(), words.write_port()
        m.d.comb += [
            read.addr.eq(self.address),
            read.en.eq(self.read & ~self.write),
            self.read_data.eq(read.data),
            write.addr.eq(self.address),
            write.en.eq(self.write),
            write.data.eq(self.write_data),
        ]
        return m
