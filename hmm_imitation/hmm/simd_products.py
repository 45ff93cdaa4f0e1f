"""Batched small vector-matrix products, the dominant cost of every recursion.

A play has 3 to 30 states. The compiler does not vectorize loops that short, so the products are
emitted as LLVM vector IR, which is lowered to the processor's SIMD instructions.
"""

from typing import Any, Literal

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils as _cgutils
from numba.extending import intrinsic

from hmm_imitation.hmm.arrays import Floats

cgutils: Any = _cgutils  # Numba's cgutils has no type annotations.

LANE_COUNT = 8
"""SIMD vector width. Whole vectors are stored, so result arrays need this many padding elements."""
OUTER_BATCH_SIZE = 4
"""Number of outer products accumulated per call, which reduces loads and stores of the sums."""


def pack_matrices(matrices: Floats) -> Floats:
    """Repack [B, K, W] `matrices` as a cache-aligned [B, ceil(W / LANE_COUNT), K, LANE_COUNT]."""
    batch_size, row_count, width = matrices.shape
    padded = np.zeros((batch_size, row_count, -(-width // LANE_COUNT) * LANE_COUNT))
    padded[:, :, :width] = matrices
    buffer = np.empty(padded.size + LANE_COUNT)
    offset = -buffer.ctypes.data // buffer.itemsize % LANE_COUNT
    result = buffer[offset : offset + padded.size].reshape(batch_size, -1, row_count, LANE_COUNT)
    result[:] = padded.reshape(batch_size, row_count, -1, LANE_COUNT).transpose(0, 2, 1, 3)
    return result


def unpack_matrices(matrices: Floats, width: int) -> Floats:
    """Invert `pack_matrices`; `width` is the original W."""
    batch_size, _, row_count, _ = matrices.shape
    return matrices.transpose(0, 2, 1, 3).reshape(batch_size, row_count, -1)[:, :, :width]


def _create_intrinsic(kind: Literal["sum", "max", "outer"]) -> Any:
    """Create a Numba intrinsic with the arguments `(vectors, matrices, operands, W)`.

    `vectors` [B * K] and `operands` [B * W + LANE_COUNT] are flat and contiguous, and `matrices`
    comes from `pack_matrices`.

    Args:
        kind: "sum" sets operands[b] = vectors[b] @ matrices[b]. "max" replaces each sum by its
            largest term. For "outer", `vectors` and `operands` have `OUTER_BATCH_SIZE` rows, and
            each row adds outer(vectors[b], operands[b]) to matrices[b].
    """

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors, matrices, operands = (
            context.make_array(array)(context, builder, value)
            for array, value in zip(signature.args[:3], arguments[:3], strict=True)
        )
        batch_size, group_count, row_count, _ = cgutils.unpack_tuple(builder, matrices.shape)
        vector_type = ir.VectorType(ir.DoubleType(), LANE_COUNT)
        zeros, broadcast_mask = vector_type(None), ir.VectorType(ir.IntType(32), LANE_COUNT)(None)
        total = cgutils.alloca_once(builder, vector_type)
        weights = builder.bitcast(matrices.data, vector_type.as_pointer())

        def get_element_pointer(base: Any, row: Any, length: Any, column: Any) -> Any:
            return builder.gep(base, [builder.add(builder.mul(row, length), column)])

        def get_row_pointers(array: Any) -> list[Any]:
            length = cgutils.unpack_tuple(builder, array.shape)[-1]
            row_indices = range(OUTER_BATCH_SIZE if kind == "outer" else 1)
            return [
                get_element_pointer(array.data, length.type(row_index), length, length.type(0))
                for row_index in row_indices
            ]

        def load_broadcast(pointer: Any) -> Any:
            scalar_vector = builder.insert_element(zeros, builder.load(pointer), ir.IntType(32)(0))
            return builder.shuffle_vector(scalar_vector, zeros, broadcast_mask)

        with (
            cgutils.for_range(builder, batch_size) as b,
            cgutils.for_range(builder, group_count) as g,
        ):
            group = builder.add(builder.mul(b.index, group_count), g.index)
            column = builder.mul(g.index, g.index.type(LANE_COUNT))
            operand_pointers = [
                builder.bitcast(
                    get_element_pointer(row, b.index, arguments[3], column), weights.type
                )
                for row in get_row_pointers(operands)
            ]
            if kind == "outer":
                right_vectors = [
                    builder.load(operand_pointer, align=8) for operand_pointer in operand_pointers
                ]
            builder.store(zeros, total)
            with cgutils.for_range(builder, row_count) as k:
                factors = [
                    load_broadcast(get_element_pointer(row, b.index, row_count, k.index))
                    for row in get_row_pointers(vectors)
                ]
                pointer = get_element_pointer(weights, group, row_count, k.index)
                weight, accumulator = builder.load(pointer, align=8), builder.load(total)
                if kind == "outer":
                    for factor, right_vector in zip(factors, right_vectors, strict=True):
                        weight = builder.fadd(weight, builder.fmul(factor, right_vector))
                    builder.store(weight, pointer, align=8)
                elif kind == "sum":
                    builder.store(
                        builder.fadd(accumulator, builder.fmul(factors[0], weight)), total
                    )
                else:
                    term = builder.fmul(factors[0], weight)
                    is_larger = builder.fcmp_ordered(">", term, accumulator)
                    builder.store(builder.select(is_larger, term, accumulator), total)
            if kind != "outer":
                builder.store(builder.load(total), operand_pointers[0], align=8)

    def resolve_signature(
        context: Any, vectors: Any, matrices: Any, operands: Any, width: Any
    ) -> Any:
        return types.void(vectors, matrices, operands, types.intp), emit_ir

    return intrinsic(resolve_signature)


sum_products = _create_intrinsic("sum")
max_products = _create_intrinsic("max")
add_outer_products = _create_intrinsic("outer")
