"""Weights that a .tflite file stores sparse, in blocks, or with a scale of 0."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from test_tflite import refusal
from test_tflite_operators import fed, normal, rng
from tflite_graphs import Model, Node, Tensor, table

from benchmarks import programs


def run(model, folder):
    rtm = programs.convert(model.write(folder), folder / "model.rtm", "--quantize", "none")
    return programs.run(rtm, model.inputs)[0], [
        op["type"] for op in programs.inspect(rtm)["operators"]
    ]


def sparse(dense, block, order, index_kind):
    """The level before those inside a block is compressed. `block` maps axes to their lengths."""
    counts = [size // block.get(axis, 1) for axis, size in enumerate(dense.shape)]
    cut = dense.reshape(
        [n for axis, count in enumerate(counts) for n in (count, block.get(axis, 1))]
    )
    inner = [2 * axis + 1 for axis in block]
    others = [2 * axis + 1 for axis in range(dense.ndim) if axis not in block]
    sizes = [counts[axis] for axis in order]
    tiles = cut.transpose([2 * axis for axis in order] + inner + others)
    tiles = tiles.reshape(-1, sizes[-1], int(np.prod([*block.values()])))
    kept = tiles.any(2)
    levels = [table("DimensionMetadata", dense_size=size) for size in [*sizes, *block.values()]]
    kind = getattr(schema.SparseIndexVector, index_kind)
    levels[dense.ndim - 1] = table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        array_segments_type=kind,
        array_segments=table(index_kind, values=[0, *kept.sum(1).cumsum().tolist()]),
        array_indices_type=kind,
        array_indices=table(index_kind, values=kept.nonzero()[1].tolist()),
    )
    layout = table(
        "SparsityParameters",
        traversal_order=[*order, *range(dense.ndim, dense.ndim + len(block))],
        block_map=list(block),
        dim_metadata=levels,
    )
    return Tensor(tiles[kept].ravel(), shape=dense.shape, sparsity=layout)


def pruned(*shape):
    return normal(*shape) * (rng.random(shape) < 0.2)


@pytest.mark.parametrize(
    ("block", "order", "index_kind"),
    [
        ({}, [0, 1], "Uint8Vector"),
        ({}, [1, 0], "Uint16Vector"),
        ({1: 4}, [0, 1], "Int32Vector"),
        ({0: 2, 1: 4}, [0, 1], "Uint8Vector"),
    ],
)
def test_densify(block, order, index_kind, tmp_path):
    weights = Node("DENSIFY", sparse(pruned(6, 16), block, order, index_kind))
    Model([Node("ADD", fed(6, 16), weights)]).check(tmp_path)


@pytest.mark.parametrize("share", [0, 1])
def test_a_layer_reads_sparse_weights_itself(share, tmp_path):
    x, weights = fed(2, 16), pruned(6, 16) * share
    layer = Node("FULLY_CONNECTED", x, sparse(weights, {1: 4}, [0, 1], "Uint8Vector"), None)
    np.testing.assert_allclose(run(Model([layer]), tmp_path)[0], x.elements @ weights.T, atol=1e-5)


@pytest.mark.parametrize("fault", ["index", "segment", "order", "block"])
def test_a_damaged_sparse_layout_is_refused(fault, tmp_path):
    weights = sparse(normal(6, 16), {1: 4}, [0, 1], "Int32Vector")
    layout = weights.table.sparsity
    numbers = {
        "index": layout.dimMetadata[1].arrayIndices.values,
        "segment": layout.dimMetadata[1].arraySegments.values,
        "order": layout.traversalOrder,
        "block": layout.blockMap,
    }
    numbers[fault][-1] = 99
    model = Model([Node("ADD", fed(6, 16), Node("DENSIFY", weights))])
    assert "sparse layout is damaged" in refusal(model.write(tmp_path))


def in_blocks(make_node, bits, block, zeros=False, scales_shape=None):
    """A model around weights [8, 64], and their real numbers."""
    integers = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (8, 64)).astype(np.int8)
    scales = Tensor(rng.uniform(0.01, 0.1, scales_shape or (8, 64 // block)), dtype=np.float16)
    offsets = Tensor(rng.integers(-2, 3, scales.elements.shape) * zeros, dtype=np.int32)
    weights = Tensor(integers)
    if bits == 4:
        packed = integers[:, ::2] & 15 | integers[:, 1::2] << 4
        weights = Tensor(packed, shape=(8, 64), type=schema.TensorType.INT4)
    node = make_node(weights)
    # The tensors of an unused node come first, and so have known indices.
    model = Model([Node("SHAPE", scales, out=Tensor(dtype=np.int32)), Node("NEG", offsets), node])
    details = table(
        "BlockwiseQuantization", scales=0, zero_points=2 if zeros else -1, block_size=block
    )
    weights.table.quantization = table(
        "QuantizationParameters",
        details_type=schema.QuantizationDetails.BlockwiseQuantization,
        details=details,
    )
    if scales_shape:
        return model, None
    return model, (integers - offsets.elements.repeat(block, 1)) * scales.elements.repeat(
        block, 1
    ).astype(float)


@pytest.mark.parametrize(
    ("bits", "block", "zeros", "kind"),
    [
        (4, 32, False, "BlockLinear"),
        (8, 16, False, "BlockLinear"),
        (4, 32, True, "BlockLinear"),
        (4, 8, False, "Linear"),
    ],
)
def test_a_layer_keeps_its_blocks(bits, block, zeros, kind, tmp_path):
    x, bias = fed(3, 64), normal(8)
    model, real = in_blocks(lambda w: Node("FULLY_CONNECTED", x, w, bias), bits, block, zeros)
    actual, kinds = run(model, tmp_path)
    expected = x.elements @ real.T + bias
    # The input may be rounded to 8 bits.
    np.testing.assert_allclose(actual, expected, atol=0.01 * np.abs(expected).max())
    assert kind in kinds


def test_an_embedding_in_blocks(tmp_path):
    rows = Tensor([7, 0, 3], dtype=np.int32, fed=True)
    model, real = in_blocks(lambda w: Node("EMBEDDING_LOOKUP", rows, w), 4, 32)
    actual, kinds = run(model, tmp_path)
    np.testing.assert_allclose(actual, real[rows.elements], rtol=1e-6)
    assert "Embedding" in kinds


def test_scales_that_do_not_fit_the_blocks_are_refused(tmp_path):
    model, _ = in_blocks(
        lambda w: Node("FULLY_CONNECTED", fed(1, 64), w, None), 4, 32, False, (2, 8)
    )
    assert "do not fit it or its scales" in refusal(model.write(tmp_path))


@pytest.mark.parametrize(("dtype", "zero"), [(np.int16, 0), (np.int8, 0), (np.int8, -128)])
def test_zeros_with_a_scale_of_zero(dtype, zero, tmp_path):
    x = Tensor([3, -5, 100], dtype=dtype, scale=0.5, fed=True)
    zeros = Tensor([zero] * 3, dtype=dtype, scale=0, zero=zero)
    model = Model([Node("SUB", zeros, x, out=Tensor(dtype=dtype, scale=0.5))])
    assert run(model, tmp_path)[0].tolist() == [-3, 5, -100]


def test_plain_integers_with_a_scale_of_zero_stay_integers(tmp_path):
    x = Tensor([0, 5], dtype=np.uint8, scale=0, fed=True)
    zeros = Tensor([0, 0], dtype=np.uint8, scale=0)
    model = Model([Node("EQUAL", x, zeros, out=Tensor(dtype=np.bool_))])
    assert run(model, tmp_path)[0].tolist() == [True, False]
