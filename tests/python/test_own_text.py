"""A decoder's block weights are fitted to calibration data, or to text that it writes itself."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from benchmarks import programs
from tests.python.onnx_graphs import Graph, node
from tests.python.tiny_decoder import WIDTH, write_tiny_decoder

RANDOM = np.random.default_rng(0)
IDS = RANDOM.integers(0, 256, (17, 64))
# Its rows nearly lie in a few dimensions, which leaves GPTQ many others to push errors into.
TABLE = RANDOM.normal(size=(256, 6)) @ RANDOM.normal(size=(6, WIDTH))
TABLE = (TABLE + 0.05 * RANDOM.normal(size=TABLE.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_tiny_decoder(tmp_path_factory.mktemp("decoder"))
    weights = load_file(folder / "model.safetensors") | {"model.embed_tokens.weight": TABLE}
    save_file(weights, folder / "model.safetensors")
    return folder


def rounded_to_the_range(weights):
    step = np.ptp(weights, axis=1, keepdims=True) / 15
    return np.rint(weights / step) * step


def logits(model):
    return programs.run(model, {"input_ids": IDS[:1]})[0]


@pytest.mark.parametrize("flags", [(), ("--dim", "sequence_length=1:5"), ("--context", 64)])
def test_four_bits_without_data(folder, converted, flags, tmp_path):
    weights = load_file(folder / "model.safetensors")
    plain = {name: rounded_to_the_range(w) for name, w in weights.items() if "_proj" in name}
    save_file(weights | plain, write_tiny_decoder(tmp_path) / "model.safetensors")
    expected = logits(converted(folder, "--quantize", "none"))
    rounded = logits(programs.convert(tmp_path, tmp_path / "plain.rtm", "--quantize", "none"))
    fitted = logits(converted(folder, "--weight-bits", 4, *flags))
    assert np.linalg.norm(fitted - expected) < 0.5 * np.linalg.norm(rounded - expected)


def test_calibration_improves_eight_bits(folder, converted, tmp_path):
    np.savez(tmp_path / "data.npz", input_ids=IDS[1:])
    expected = logits(converted(folder, "--quantize", "none"))
    flags = ("--quantize", "dynamic")
    plain = logits(converted(folder, *flags))
    fitted = logits(converted(folder, *flags, "--calibration", tmp_path / "data.npz"))
    assert np.linalg.norm(fitted - expected) < np.linalg.norm(plain - expected)


def test_a_decoder_without_a_cache():
    weights = np.random.default_rng(1).normal(0, 0.05, (256, WIDTH)).astype(np.float32)
    nodes = [node("Gather", ["table", "ids"], ["x"]), node("MatMul", ["x", "w"], ["logits"])]
    graph = Graph(nodes, {"ids": IDS[:1]}, {"table": TABLE, "w": weights.T.copy()})
    [fitted] = graph.run("--quantize", "auto", "--weight-bits", 4)
    x = TABLE[IDS[:1]]
    plain_error = np.linalg.norm(x @ (rounded_to_the_range(weights) - weights).T)
    assert np.linalg.norm(fitted - x @ weights.T) < 0.5 * plain_error
