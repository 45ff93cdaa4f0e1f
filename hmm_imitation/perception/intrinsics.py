"""Portable LLVM operations that Numba does not generate by itself, for use in kernels only.

An `index` is into the flattened `array`, which must be C-contiguous, and is not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils as _cgutils
from numba.cpython.unsafe import numbers

LANE_COUNT = 16
"""Elements of a float32 vector, which can stay in registers across the iterations of a loop."""
WORD_BITS = 64

# These lack annotations, or count the typing context among the caller's arguments.
cgutils: Any = _cgutils
models: Any = extending.models
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
uniform_tuple_type: Any = types.UniTuple
count_trailing_zeros: Callable[..., Any] = numbers.trailing_zeros

_INT32 = ir.IntType(32)
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)


class _VectorType(types.Type):
    """The Numba type of a float32 vector."""


_VECTOR = _VectorType(f"float32x{LANE_COUNT}")
extending.register_model(_VectorType)(
    lambda manager, vector_type: models.PrimitiveModel(manager, vector_type, _LLVM_VECTOR)
)


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """Emit a pointer to a `pointee` from the first two `arguments`, an array and an index."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


def _emit_broadcast(builder: Any, scalar: Any, vector_type: Any) -> Any:
    first_lane = builder.insert_element(vector_type(None), scalar, _INT32(0))
    lane_indices = ir.VectorType(_INT32, vector_type.count)(None)
    return builder.shuffle_vector(first_lane, first_lane, lane_indices)


def _emit_call(builder: Any, name: str, return_type: Any, arguments: list[Any]) -> Any:
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


@intrinsic
def prefetch_element(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the cache; an `index` out of bounds is harmless."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_pointer(context, builder, signature, arguments, ir.IntType(8))
        # The constants select a read, all cache levels, and the data cache.
        options = _INT32(0), _INT32(3), _INT32(1)
        _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, *options])

    return types.void(array, types.intp), emit_code


@intrinsic
def compute_flag_mask(_typing_context: Any, array: Any, index: Any, flags: Any) -> Any:
    """Return the bitmask of `array[index : index + WORD_BITS] & flags != 0`, for uint16."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = ir.VectorType(ir.IntType(16), WORD_BITS)
        pointer = _emit_pointer(context, builder, signature, arguments, vector_type)
        broadcast = _emit_broadcast(builder, arguments[2], vector_type)
        selected = builder.and_(builder.load(pointer, align=2), broadcast)
        is_set = builder.icmp_unsigned("!=", selected, vector_type(None))
        return builder.bitcast(is_set, ir.IntType(WORD_BITS))

    return types.uint64(array.copy(types.uint16, layout="C"), types.intp, types.uint16), emit_code


@intrinsic
def interpolate_cells(_typing_context: Any, array: Any, row: Any, column: Any, weights: Any) -> Any:
    """Return the weighted sum of the 2 x 2 cells from `array[row, column]` on, as four float64.

    `array` [rows, columns, channels] is uint8 with three channels, for which the fourth sum is
    unspecified, or float32 with four. The four `weights` are in row-major order.
    """
    is_image = array.dtype == types.uint8
    channel_count = 3 if is_image else 4

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells = context.make_array(array)(context, builder, arguments[0])
        column_count = builder.extract_value(cells.shape, 1)
        cell_type = ir.VectorType(context.get_data_type(array.dtype), 4)
        sum_type, total = ir.VectorType(ir.DoubleType(), 4), None
        for corner, weight in enumerate(cgutils.unpack_tuple(builder, arguments[3])):
            cell_row = builder.add(arguments[1], column_count.type(corner // 2))
            index = builder.add(builder.mul(cell_row, column_count), arguments[2])
            # The load of a right cell ends with its last channel, so it stays within `array`.
            shift = corner % 2 * (4 - channel_count)
            offset = index.type(corner % 2 * channel_count - shift)
            index = builder.add(builder.mul(index, index.type(channel_count)), offset)
            pointer = _emit_pointer(context, builder, signature, (arguments[0], index), cell_type)
            cell = builder.load(pointer, align=1)
            lanes = ir.VectorType(_INT32, 4)([(lane + shift) % 4 for lane in range(4)])
            cell = builder.shuffle_vector(cell, cell, lanes)
            cell = (builder.uitofp if is_image else builder.fpext)(cell, sum_type)
            term = builder.fmul(_emit_broadcast(builder, weight, sum_type), cell)
            total = term if total is None else builder.fadd(total, term)
        sums = [builder.extract_element(total, _INT32(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, sums)

    quadruple = uniform_tuple_type(types.float64, 4)
    return quadruple(array.copy(layout="C"), types.intp, types.intp, quadruple), emit_code


@intrinsic
def load_uint32(_typing_context: Any, array: Any, index: Any) -> Any:
    """Return the bytes `array[index : index + 4]` as one integer."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, arguments, _INT32), align=1)

    return types.uint32(array.copy(types.uint8, layout="C"), types.intp), emit_code


@intrinsic
def store_uint32(_typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Set the bytes `array[index : index + 4]` to the integer `value`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_pointer(context, builder, signature, arguments, _INT32)
        builder.store(arguments[2], pointer, align=1)

    return types.void(array.copy(types.uint8, layout="C"), types.intp, types.uint32), emit_code


@intrinsic
def load_vector(_typing_context: Any, array: Any, index: Any) -> Any:
    """Return the float32 vector `array[index : index + LANE_COUNT]`."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _emit_pointer(context, builder, signature, arguments, _LLVM_VECTOR)
        return builder.load(pointer, align=4)

    return _VECTOR(array.copy(types.float32, layout="C"), types.intp), emit_code


@intrinsic
def store_rectified(_typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set `array[index : index + LANE_COUNT]` to the maximum of `vector` and 0."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        zero = _LLVM_VECTOR(None)
        value = builder.select(builder.fcmp_ordered(">", arguments[2], zero), arguments[2], zero)
        pointer = _emit_pointer(context, builder, signature, arguments, _LLVM_VECTOR)
        builder.store(value, pointer, align=4)

    return types.void(array.copy(types.float32, layout="C"), types.intp, _VECTOR), emit_code


@intrinsic
def multiply_add(_typing_context: Any, scalar: Any, vector: Any, addend: Any) -> Any:
    """Return the float32 vector `scalar * vector + addend`."""

    def emit_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        operands = [_emit_broadcast(builder, arguments[0], _LLVM_VECTOR), *arguments[1:]]
        return _emit_call(builder, f"llvm.fmuladd.v{LANE_COUNT}f32", _LLVM_VECTOR, operands)

    return _VECTOR(types.float32, _VECTOR, _VECTOR), emit_code
