"""ONNX operators on edge values, against ONNX Runtime or else NumPy in double."""

import itertools

import numpy as np
import pytest
from edge_values import LEFT, RIGHT, TAILS, assert_agree, integer_pairs
from onnx_graphs import Graph, node, normal, run_onnxruntime


def check(nodes, inputs, constants=None, expected=None, opset=21):
    """Each node's output is one of the graph's."""
    names = [each.output[0] for each in nodes]
    graph = Graph(nodes, inputs, constants or {}, names, opset)
    expected = expected or run_onnxruntime(graph.model(), inputs)
    assert_agree(graph.run(), dict(zip(names, expected, strict=True)))


def test_activations_keep_their_tails():
    x = TAILS.astype(float)
    softplus, elu = np.logaddexp(0, x), np.where(x < 0, np.expm1(x), x)
    expected = {"Softplus": softplus, "Mish": x * np.tanh(softplus), "Elu": elu, "Celu": elu}
    nodes = [node(op, ["x"], [op]) for op in expected]
    check(nodes, {"x": TAILS}, expected=[y.astype(np.float32) for y in expected.values()])


@pytest.mark.parametrize("op", ["Softplus", "Mish", "Elu"])
def test_activations_survive_static_quantization(op, tmp_path):
    """The tensors inside a lowering may be quantized too, so none may have a wide range."""
    nodes = [
        node("Conv", ["x", "w"], ["a"]),
        node(op, ["a"], ["b"]),
        node("Conv", ["b", "w"], ["y"]),
    ]
    graph = Graph(nodes, {"x": normal(1, 32, 12, 12)}, {"w": normal(32, 32, 3, 3) / 17})
    np.savez(tmp_path / "samples.npz", x=normal(8, 32, 12, 12))
    [actual] = graph.run("--quantize", "static", "--calibration", tmp_path / "samples.npz")
    [expected] = run_onnxruntime(graph.model(), graph.inputs)
    assert np.std(actual - expected) < 0.05 * np.std(expected)


def test_remainders_of_special_floats():
    nodes = [node("Mod", ["a", "b"], [f"fmod={fmod}"], fmod=fmod) for fmod in (0, 1)]
    with np.errstate(invalid="ignore"):
        expected = [np.mod(LEFT, RIGHT), np.fmod(LEFT, RIGHT)]
    check(nodes, {"a": LEFT, "b": RIGHT}, expected=expected, opset=28)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_integers_near_their_limits(dtype):
    a, b = integer_pairs(dtype)
    nodes = [node("Mod", ["a", "b"], ["mod"]), node("Mod", ["a", "b"], ["fmod"], fmod=1)]
    nodes += [
        node("Pad", ["a", "pads", "high"], ["pad"]),
        node("Clip", ["a", "", "high"], ["clip"]),
    ]
    high = np.iinfo(dtype).max - 2
    constants = {"pads": np.int64([1, 0]), "high": dtype(high)}
    expected = [a % b, np.fmod(a, b), np.insert(a, 0, high), a.clip(None, high)]
    check(nodes, {"a": a, "b": b}, constants, expected)


def test_gemm_scales_large_integers_exactly():
    x = np.int64([[2**24 + 1, 2**40 + 1], [3, -(2**30) - 1]])
    gemm = node("Gemm", ["x", "eye", "x"], ["y"], alpha=2.0, beta=-3.0)
    check([gemm], {"x": x}, {"eye": np.eye(2, dtype=np.int64)}, [-x])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranges_have_the_same_length(dtype):
    nodes, constants = [], {}
    for start, count, step in itertools.product((0, 0.1, 1, -2.3), (3, 6, 7), (0.1, 0.3, -0.7)):
        bounds = {f"{len(nodes)}.{i}": v for i, v in enumerate((start, start + count * step, step))}
        constants |= {name: dtype(round(v, 6)) for name, v in bounds.items()}
        nodes.append(node("Range", list(bounds), [str(list(bounds.values()))]))
    graph = Graph(nodes, {}, constants, [each.output[0] for each in nodes])
    for ours, theirs in zip(graph.run(), run_onnxruntime(graph.model(), {}), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_nearest_neighbours_at_ties(rounding):
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    lengths = (2, 14, 20, 26, 50)
    inputs = {f"x{n}": np.arange(n, dtype=np.float32)[None, None] for n in lengths}
    sizes = {f"to {n}": np.int64([1, 1, n]) for n in (1, 3, 6, 12, 22, 23, 41, 83)}
    scales = {f"by {s}": np.float32([1, 1, s]) for s in (0.6, 0.7, 1.6, 2, 2.2, 3)}
    nodes = [
        node(
            "Resize",
            [x, "", *(["", target] if target in sizes else [target])],
            [f"{x} {target} {mode}"],
            coordinate_transformation_mode=mode,
            nearest_mode=rounding,
        )
        for x, target, mode in itertools.product(inputs, sizes | scales, modes)
    ]
    check(nodes, inputs, sizes | scales)


def test_negative_pads():
    pads = {str(p): np.int64([0, p[0], 0, p[1]]) for p in [(2, -2), (-2, 2), (-1, -1)]}
    modes = ("constant", "reflect", "edge", "wrap")
    nodes = [node("Pad", ["x", p], [p + mode], mode=mode) for p in pads for mode in modes]
    check(nodes, {"x": np.arange(1, 13, dtype=np.float32).reshape(2, 6)}, pads)
