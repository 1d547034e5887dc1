"""TFLite operators on edge values, against LiteRT."""

import itertools

import numpy as np
import pytest
from edge_values import LEFT, RIGHT, SPECIAL, TAILS, assert_agree, integer_pairs
from tflite_graphs import Model, Node, Tensor, litert_outputs

from benchmarks import programs


def check(nodes, inputs, folder, **tolerances):
    """`nodes` is a dictionary by name, and each gives an output."""
    model = Model((inputs, list(nodes.values()), list(nodes.values())))
    source = model.write(folder)
    converted = programs.convert(source, folder / "model.rtm", "--quantize", "none")
    stacks = litert_outputs(source, [x[None] for x in model.inputs.values()])
    expected = {name: stack[0] for name, stack in zip(nodes, stacks, strict=True)}
    assert_agree(programs.run(converted, model.inputs), expected, **tolerances)


def test_special_floats(tmp_path):
    x, a, b = Tensor(np.concatenate([TAILS, SPECIAL])), Tensor(LEFT), Tensor(RIGHT)
    # LiteRT refuses to divide by 0.
    divisors = np.where(RIGHT == 0, np.float32(0.1), RIGHT)
    nodes = {op: Node(op, x) for op in ("ELU", "SIGN", "FLOOR", "CEIL")}
    nodes |= {op: Node(op, a, divisors) for op in ("FLOOR_DIV", "FLOOR_MOD")}
    check(nodes | {"POW": Node("POW", a, b)}, [x, a, b], tmp_path)


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_integers_near_their_limits(dtype, tmp_path):
    a, b = map(Tensor, integer_pairs(dtype))
    nodes = {op: Node(op, a, b, out=Tensor(dtype=dtype)) for op in ("FLOOR_DIV", "FLOOR_MOD")}
    check(nodes, [a, b], tmp_path)


def test_ranges(tmp_path):
    x = Tensor(SPECIAL)
    bounds = [(0.0, 0.3, 0.1), (1.0, 1.3, 0.1), (0.0, 300.0, 0.1), (0.5, -0.7, -0.2)]
    nodes = {str(each): Node("RANGE", *each) for each in bounds}
    check(nodes | {"x": Node("NEG", x)}, [x], tmp_path, rtol=0)


def test_slices_with_an_offset(tmp_path):
    x = Tensor(np.arange(1, 8, dtype=np.float32))
    cases = [(-2, 2, 1), (-5, 2, 1), (-9, 3, 2), (-1, -3, -1), (9, -2, -1)]
    nodes = {
        f"{case} {mask}": Node(
            "STRIDED_SLICE",
            x,
            *([number] for number in case),
            options="StridedSlice",
            offset=True,
            begin_mask=mask,
        )
        for case, mask in itertools.product(cases, (0, 1))
    }
    check(nodes, [x], tmp_path)


@pytest.mark.parametrize(
    ("op", "kind"),
    [("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"), ("RESIZE_BILINEAR", "ResizeBilinear")],
)
def test_resizing_at_ties(op, kind, tmp_path):
    rows = {n: Tensor(np.arange(n, dtype=np.float32).reshape(1, 1, n, 1)) for n in (2, 14, 20, 26)}
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    nodes = {
        f"{n} to {to} {mode}": Node(op, rows[n], [1, to], options=kind, **mode)
        for n, to, mode in itertools.product(rows, (1, 6, 22, 23, 41, 46, 82, 83), modes)
    }
    check(nodes, list(rows.values()), tmp_path, atol=1e-6)
