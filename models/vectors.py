"""Short vectors for compiled loops, which stay in the processor's registers from step to step.

Numba's own loops would store and load a running total at every step. A place in an array is
counted from its start, as if it were flat, and nothing checks that a vector ends inside it.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Vector = NewType("Vector", object)


class _VectorType(types.Type):
    def __init__(self, lane: Any, lanes: int) -> None:
        self.lane, self.lanes = lane, lanes
        super().__init__(f"Vector({lane}, {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        lane = manager.lookup(kind.lane).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))  # type: ignore[no-untyped-call]


def _filled(_typing: Any, value: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0], lanes.literal_value)

    return _VectorType(value, lanes.literal_value)(value, lanes), generate


def _add_row(_typing: Any, total: Any, array: Any, _place: Any, _factor: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        before, values, place, factor = arguments
        row = builder.load(_pointer(context, builder, array, values, place, total.lanes), align=1)
        factors = _repeat(builder, factor, total.lanes)
        if isinstance(total.lane, types.Float):
            fused = ["contract"]
            return builder.fadd(before, builder.fmul(row, factors, flags=fused), flags=fused)
        return builder.add(before, builder.mul(builder.sext(row, before.type), factors))

    return total(total, array, types.intp, total.lane), generate


def _maximum(_typing: Any, one: Any, other: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *arguments), *arguments)

    return one(one, other), generate


def _store(_typing: Any, vector: Any, array: Any, _place: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        target = _pointer(context, builder, array, arguments[1], arguments[2], vector.lanes)
        builder.store(arguments[0], target, align=1)

    return types.void(vector, array, types.intp), generate


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, lanes)(None))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, place: Any, lanes: int) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [place])
    vector = context.get_value_type(_VectorType(kind.dtype, lanes))
    return builder.bitcast(start, vector.as_pointer())


# So many lanes, each with this value and of its type. The number must be a constant.
filled = cast(Callable[[Any, int], Vector], intrinsic(prefer_literal=True)(_filled))
# The vector, plus the array's values from a place on, times a factor.
add_row = cast(Callable[[Vector, NDArray[Any], Any, Any], Vector], intrinsic(_add_row))
# Lane by lane, of whole numbers.
maximum = cast(Callable[[Vector, Vector], Vector], intrinsic(_maximum))
# Writes the vector into the array, from a place on.
store = cast(Callable[[Vector, NDArray[Any], Any], None], intrinsic(_store))
