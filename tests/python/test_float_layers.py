"""Which layers stay float: those that the user names, and those that `auto` spares."""

import itertools

import numpy as np
import pytest
from onnx_graphs import Graph, node, normal
from tiny_decoder import write_tiny_decoder

from benchmarks import programs

AUTO = ("--quantize", "auto")
DYNAMIC = ("--quantize", "dynamic")


def floats(operators):
    return [op["name"] for op in operators if op["multiply_adds"] and op["precision"] != "int8"]


def blocks():
    """Named as torch.onnx.export names them."""
    nodes = [
        node("Conv", ["x", "w"], ["a"], "/layer1/conv/Conv"),
        node("BatchNormalization", ["a", "one", "b", "b", "one"], ["n"], "/layer1/bn/Norm"),
        node("Relu", ["n"], ["r"], "/layer1/Relu"),
        node("Conv", ["r", "w"], ["c"], "/layer10/Conv"),
        node("MatMul", ["c", "m"], ["d"], "head[0]"),
        node("Add", ["d", "b"], ["e"], "bias"),
        node("Softmax", ["e"], ["y"], "softmax", axis=1),
    ]
    constants = {"w": normal(8, 8, 1, 1), "m": normal(4, 8), "b": normal(8)}
    return Graph(nodes, {"x": normal(1, 8, 4, 4)}, constants | {"one": np.ones(8, np.float32)})


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        ("/layer1/conv/Conv", ["/layer1/conv/Conv"]),
        ("*/Conv", ["/layer1/conv/Conv", "/layer10/Conv"]),
        ("head[0]", ["head[0]"]),
        ("layer1", ["/layer1/conv/Conv"]),
        ("/layer10/", ["/layer10/Conv"]),
        ("/layer1/bn", ["/layer1/conv/Conv"]),
        ("*Relu", ["/layer1/conv/Conv"]),
        ("bias", ["head[0]"]),
        ("softmax", []),
    ],
)
def test_a_pattern_finds_its_layers(pattern, kept):
    assert floats(blocks().operators(*AUTO, "--keep-float", pattern)) == kept


def test_a_pattern_that_matches_nothing_is_shown_the_nearest_name():
    assert "'/layer10/Conv'" in blocks().refusal(*AUTO, "--keep-float", "layer10.Conv")


def chain(widths, rows):
    """Products named by their position, from each width to the next."""
    nodes = [
        node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"], str(i)) for i in range(len(widths) - 1)
    ]
    weights = {
        f"w{i}": normal(*shape, seed=i) / 8 for i, shape in enumerate(itertools.pairwise(widths))
    }
    return Graph(nodes, {"x0": normal(rows, widths[0])}, weights)


def test_auto_spares_a_shallow_product_unless_the_model_is_tiny():
    widths = [4, 128, 128]
    assert floats(chain(widths, rows=5000).operators(*AUTO)) == ["0"]
    assert floats(chain(widths, rows=5000).operators(*DYNAMIC)) == []
    assert floats(chain(widths, rows=2).operators(*AUTO)) == []


@pytest.mark.parametrize(("pattern", "kept"), [("conv2d", "stem"), ("bn", "stem"), ("fc", "fc")])
def test_a_pytorch_program_is_matched_by_node_or_module(data, converted, pattern, kept):
    source = data.parent / "exports/pt2_cnn/model.pt2"
    if not source.exists():
        pytest.skip("there are no exports beside RT_TEST_DATA")
    model = converted(source, *DYNAMIC, "--keep-float", pattern)
    assert [name.split(";")[1] for name in floats(programs.inspect(model)["operators"])] == [kept]


def test_a_hub_folder_is_matched_by_module(tmp_path, converted):
    write_tiny_decoder(tmp_path)
    model = converted(tmp_path, "--keep-float", "model.layers.0.mlp")
    linears = [op for op in programs.inspect(model)["operators"] if "Linear" in op["type"]]
    assert sorted(floats(linears)) == [
        f"model.layers.0.mlp.{x}_proj" for x in ("down", "gate", "up")
    ]
