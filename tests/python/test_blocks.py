"""Weights of 4 bits, from `--weight-bits` and from MatMulNBits."""

import numpy as np
import pytest
from onnx_graphs import MICROSOFT, Graph, node, normal, run_onnxruntime

FOUR_BITS = ("--quantize", "auto", "--weight-bits", 4)


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def layer(weights):
    nodes = [
        node("MatMul", ["x", "w"], ["product"]),
        node("Add", ["product", "b"], ["sum"]),
        node("Relu", ["sum"], ["y"]),
    ]
    return Graph(nodes, {"x": normal(9, 500)}, {"w": weights, "b": normal(250)})


def test_four_bits_beat_rounding_to_the_range(tmp_path):
    weights = normal(500, 250)
    weights[:64, :8] = 0
    weights[:, 9] = np.abs(weights[:, 9])
    graph = layer(weights)
    rounded = weights.copy()
    for block in np.split(rounded, range(64, 500, 64)):
        step = np.maximum(np.ptp(block, axis=0) / 15, 1e-9)
        block[:] = np.rint(block / step) * step

    (expected,) = run_onnxruntime(graph.model(), graph.inputs)
    (plain,) = run_onnxruntime(layer(rounded).model(), graph.inputs)
    assert relative_error(graph.run(*FOUR_BITS)[0], expected) < relative_error(plain, expected)
    assert [op["type"] for op in graph.operators(*FOUR_BITS)] == ["BlockLinear"]
    assert graph.convert(tmp_path, *FOUR_BITS).stat().st_size < 0.65 * weights.size


def test_a_tied_table_is_stored_once(tmp_path):
    table = normal(4100, 96)
    nodes = [
        node("Gather", ["table", "ids"], ["x"]),
        node("Gemm", ["x", "table"], ["y"], transB=1),
    ]
    graph = Graph(nodes, {"ids": np.array([0, 4099, -7])}, {"table": table})
    graph.check(*FOUR_BITS, tolerance=0.01)
    assert graph.convert(tmp_path, *FOUR_BITS).stat().st_size < 1.25 * table.size


def test_four_bits_need_quantization():
    assert "--quantize none" in layer(normal(500, 250)).refusal("--weight-bits", 4)


@pytest.mark.parametrize(("mode", "level"), [("none", 0), ("auto", 4)])
def test_matmul_nbits_keeps_its_integers(mode, level, tmp_path):
    def graph(accuracy_level):
        sizes = {"K": 256, "N": 256, "bits": 4, "block_size": 128, "accuracy_level": accuracy_level}
        nodes = [
            node("MatMulNBits", ["x", "w", "scales"], ["product"], domain=MICROSOFT, **sizes),
            node("Add", ["product", "x"], ["y"]),
        ]
        packed = np.random.default_rng(0).integers(0, 256, (256, 2, 64), np.uint8)
        return Graph(nodes, {"x": normal(3, 256)}, {"w": packed, "scales": normal(256, 2)})

    flags = ("--quantize", mode)
    graph(0).check(*flags, reference=lambda _, x: run_onnxruntime(graph(level).model(), x))
    assert [op["type"] for op in graph(0).operators(*flags)] == ["BlockLinear"]
    assert graph(0).convert(tmp_path, *flags).stat().st_size < 0.6 * 256 * 256


def correlated(rows, seed):
    """Inputs that move together, of which a few are much larger than the rest."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    x = random.normal(size=(rows, 40)) @ fixed.normal(size=(40, 500))
    x += random.normal(size=x.shape)
    x[:, ::50] *= 5
    x[:, 7] = 0
    return x.astype(np.float32)


def test_calibration_fits_four_bits_to_the_inputs(tmp_path):
    weights = normal(500, 250)
    graph = Graph([node("MatMul", ["x", "w"], ["y"])], {"x": correlated(9, 1)}, {"w": weights})
    np.savez(tmp_path / "data.npz", x=correlated(9 * 128, 2))
    expected = graph.inputs["x"] @ weights
    [plain] = graph.run(*FOUR_BITS)
    [fitted] = graph.run(*FOUR_BITS, "--calibration", tmp_path / "data.npz")
    assert relative_error(fitted, expected) < 0.5 * relative_error(plain, expected)
