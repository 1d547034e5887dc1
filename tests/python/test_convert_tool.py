"""The convert tool as a user meets it."""

import numpy as np
import onnx
import onnx.parser
import pytest

from benchmarks import programs

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
net (float[1, steps, 64] x) => (float[1, steps, 64] y)
{
    [first] hidden = MatMul(x, w)
    active = Relu(hidden)
    [second] y = MatMul(active, w)
}
"""
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.standard_normal((64, 64), np.float32)
SAMPLES = RANDOM.standard_normal((48, 5, 64), np.float32)
BOUND = ("--dim", "steps=1:9")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with a model and its samples in it."""
    monkeypatch.chdir(tmp_path)
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    onnx.save(model, "net.onnx")
    np.savez("joined.npz", x=SAMPLES)
    np.savez("narrow.npz", x=SAMPLES[..., :3])
    (tmp_path / "apart").mkdir()
    for index, sample in enumerate(SAMPLES):
        np.savez(f"apart/{index}.npz", x=sample[None, : 2 + index % 4])
    return tmp_path


def convert(*flags):
    return programs.convert("net.onnx", "net.rtm", *BOUND, *flags)


def precisions(model):
    operators = programs.inspect(model)["operators"]
    return [op["precision"] for op in operators if op["multiply_adds"]]


@pytest.mark.parametrize(
    ("flags", "precision", "tolerance"),
    [
        (["--quantize", "none"], "float32", 1e-5),
        ([], "int8", 0.02),
        (["--quantize", "static", "--calibration", "joined.npz"], "int8", 0.02),
        (["--quantize", "static", "--calibration", "apart"], "int8", 0.02),
    ],
)
def test_each_mode_computes_the_model(flags, precision, tolerance):
    model = convert(*flags)
    expected = np.maximum(SAMPLES[:1] @ WEIGHTS, 0) @ WEIGHTS
    [actual] = programs.run(model, {"x": SAMPLES[:1]})
    assert np.abs(actual - expected).max() <= tolerance * np.ptp(expected)
    assert precisions(model) == [precision] * 2


def test_keep_float_spares_the_named_node():
    assert precisions(convert("--keep-float", "sec*")) == ["int8", "float32"]


def test_the_same_conversion_gives_the_same_bytes(folder):
    files = [(folder / convert("--calibration", "joined.npz")).read_bytes() for _ in range(2)]
    assert files[0] == files[1]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["net.onnx"], 1, "--dim steps="),
        (["absent.onnx"], 1, "absent.onnx"),
        (["net.onnx", *BOUND, "--quantize", "static"], 1, "--calibration"),
        (["net.onnx", *BOUND, "--calibration", "narrow.npz"], 1, "[48, 5, 3]"),
        (["net.onnx", *BOUND, "--keep-float", "third"], 1, "third"),
        (["net.onnx", "--dim", "steps=9:1"], 2, "MIN is above MAX"),
        (["net.onnx", "--quantize", "int3"], 2, "dynamic"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_old_file(arguments, code, words, folder):
    (folder / "net.rtm").write_text("old")
    before = sorted(folder.iterdir())
    result = programs.attempt("convert", *arguments, "-o", "net.rtm")
    assert result.returncode == code
    assert words in result.stderr
    assert (folder / "net.rtm").read_text() == "old"
    assert sorted(folder.iterdir()) == before
