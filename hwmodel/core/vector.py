"""Fixed-width integer vectors for Numba kernels.

Numba's loop vectoriser gives up on short rows. These intrinsics state the vectors outright, and
LLVM splits them to suit the processor, so one kernel serves AVX-512, AVX2 and NEON. Nothing here
checks bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32


class Vector(types.Type):
    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(f"Vector({bits})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(vector.bits), LANES))


def _address(context: Any, builder: Any, array: Any, arguments: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector at a flat index of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return Vector(array.dtype.bitwidth)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=1)

    return types.void(array, types.int64, vector), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an element into the cache. An index past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.int64), generate


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, truncated to the element type of the array `like`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(blank, arguments[1], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))

    return Vector(like.dtype.bitwidth)(like, like.dtype), generate


def _lanewise(operation: Callable[[Any, Any, Any], Any], *, bits: int | None = None) -> Any:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return operation(builder, *arguments)

        return Vector(bits or a.bits)(a, a), generate

    return apply


def _llvm(name: str) -> Any:
    def call(builder: Any, a: Any, b: Any) -> Any:
        kind = ir.FunctionType(a.type, [a.type, a.type])
        symbol = f"llvm.{name}.v{LANES}i{a.type.element.width}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [a, b])

    return _lanewise(call)


subtract = _lanewise(ir.IRBuilder.sub)
multiply = _lanewise(ir.IRBuilder.mul)
add_saturating = _llvm("sadd.sat")
minimum = _llvm("smin")
maximum = _llvm("smax")
minimum_unsigned = _llvm("umin")
greater = _lanewise(lambda builder, a, b: builder.icmp_signed(">", a, b), bits=1)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return a(mask, a, a), generate


@intrinsic
def differing_quads(typing: Any, a: Any, b: Any) -> Any:
    """An integer with one bit for each run of four lanes, set where `a` and `b` differ."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        quads = ir.VectorType(ir.IntType(4 * a.bits), LANES // 4)
        differ = builder.icmp_signed("!=", *(builder.bitcast(each, quads) for each in arguments))
        return builder.zext(builder.bitcast(differ, ir.IntType(LANES // 4)), ir.IntType(64))

    return types.int64(a, a), generate


@intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """The index of the lowest set bit of a value that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic
def count_bits(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
