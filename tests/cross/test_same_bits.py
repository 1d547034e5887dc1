"""The same files give the same bytes here and on every emulated CPU."""

import json

import numpy as np
import pytest

from benchmarks import models, programs
from tests.cross.machines import on_every_machine
from tests.python.onnx_graphs import Graph, node, normal


def small_cnn():
    """Every kind of convolution, with channel counts that leave tails."""
    same = {"pads": [1, 1, 1, 1]}
    nodes = [
        node("Conv", ["x", "stem", "bias"], ["a"], strides=[2, 2], **same),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "square"], ["c"], **same),
        node("Add", ["b", "c"], ["d"]),
        node("MaxPool", ["d"], ["e"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["e", "depthwise"], ["f"], group=32, **same),
        node("HardSwish", ["f"], ["g"]),
        node("Conv", ["g", "pointwise"], ["features"]),
        node("GlobalAveragePool", ["features"], ["h"]),
        node("Flatten", ["h"], ["i"]),
        node("Gemm", ["i", "classes"], ["j"], transB=1),
        node("Softmax", ["j"], ["y"]),
    ]
    shapes = {
        "stem": (32, 3, 3, 3),
        "square": (32, 32, 3, 3),
        "depthwise": (32, 1, 3, 3),
        "pointwise": (41, 32, 1, 1),
        "classes": (10, 41),
    }
    weights = {name: normal(*s) / float(np.sqrt(np.prod(s[1:]))) for name, s in shapes.items()}
    constants = {**weights, "bias": normal(32)}
    return Graph(nodes, {"x": normal(1, 3, 30, 26)}, constants, outputs=["features", "y"])


def convert_cnn(folder, mode):
    graph = small_cnn()
    flags = ["--quantize", mode]
    if mode == "static":
        np.savez(folder / "samples.npz", x=normal(8, 3, 30, 26))
        flags += ["--calibration", folder / "samples.npz"]
    return graph.convert(folder, *flags), graph.inputs


def convert_minilm(folder, mode):
    flags = ("--quantize", mode, "--dim", "sequence_length=1:16")
    model = programs.convert(models.minilm(), folder / "model.rtm", *flags)
    return model, models.minilm_inputs([101, 4937, 102])


def outputs_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(
    scope="module",
    params=["cnn-none", "cnn-dynamic", "cnn-static", "minilm-none", "minilm-dynamic"],
)
def native_run(request, tmp_path_factory):
    """The arguments of `rt run`, and the files that it writes on this machine."""
    name, mode = request.param.split("-")
    folder = tmp_path_factory.mktemp(request.param)
    model, inputs = {"cnn": convert_cnn, "minilm": convert_minilm}[name](folder, mode)
    precisions = {operator["precision"] for operator in programs.inspect(model)["operators"]}
    assert ("int8" in precisions) == (mode != "none")

    arguments = ("run", model, *programs.input_flags(inputs, folder))
    programs.call("rt", *arguments, "--output-dir", folder / "outputs")
    assert np.ptp(np.load(folder / "outputs/output_0.npy")) > 0
    return arguments, outputs_in(folder / "outputs")


@on_every_machine
def test_the_best_kernel_set_is_chosen(machine, examples):
    report = machine.call("rt", "bench", examples[0] / "model.rtm", "--runs", 1, "--json")
    assert json.loads(report)["isa"] == machine.sets[-1]


@on_every_machine
def test_models(machine, native_run, tmp_path):
    arguments, expected = native_run
    machine.call("rt", *arguments, "--output-dir", tmp_path, "--threads", 2)
    same = outputs_in(tmp_path) == expected
    assert same


@on_every_machine
def test_every_operator_on_every_kernel_set(machine, examples):
    expected = [f"same {isa} {example}" for example in examples for isa in machine.sets]
    assert machine.call("replay_examples", *examples).splitlines() == expected
