"""A TFLite model's signatures become the graphs of one file."""

import numpy as np
import pytest
from onnx_graphs import normal
from tflite_graphs import Model, Node, Tensor, table

from benchmarks import programs

X = normal(2, 256)
WEIGHTS = normal(256, 256) / 16


def signed(folder, **subgraphs):
    model = Model(*subgraphs.values())
    model.table.signatureDefs = [
        table("SignatureDef", signature_key=key, subgraph_index=index)
        for index, key in enumerate(subgraphs)
    ]
    return model.write(folder)


def layer_and(function):
    product = Node("FULLY_CONNECTED", Tensor(X, fed=True), WEIGHTS, options="FullyConnected")
    return [Node(function, product)]


@pytest.fixture
def source(tmp_path):
    return signed(tmp_path, encode=layer_and("TANH"), serving_default=layer_and("ABS"))


def result(model, *flags):
    return programs.run(model, {"t0": X}, *flags)[0]


def test_each_runs_by_its_name_and_the_weights_are_stored_once(source, tmp_path):
    model = programs.convert(source, tmp_path / "m.rtm", "--quantize", "none")
    assert programs.inspect(model)["graphs"] == ["serving_default", "encode"]
    np.testing.assert_allclose(result(model), np.abs(X @ WEIGHTS.T), atol=1e-4)
    encoded = result(model, "--graph", "encode")
    np.testing.assert_allclose(encoded, np.tanh(X @ WEIGHTS.T), atol=1e-4)
    assert model.stat().st_size < 1.1 * WEIGHTS.nbytes
    with pytest.raises(RuntimeError, match="no graph 'decode'; it has: serving_default, encode"):
        result(model, "--graph", "decode")


def test_each_is_quantized_and_measured(source, tmp_path):
    summary = programs.call("convert", source, "-o", tmp_path / "m.rtm", "--max-error", "0.1")
    assert "also signature encode, beside serving_default" in summary
    assert summary.count("against the source model") == 2
    assert (tmp_path / "m.rtm").stat().st_size < 0.3 * WEIGHTS.nbytes


def test_a_flag_keeps_one(source, tmp_path):
    model = tmp_path / "m.rtm"
    programs.convert(source, model, "--quantize", "none", "--signature", "encode")
    assert programs.inspect(model)["graphs"] == ["encode"]
    np.testing.assert_allclose(result(model), np.tanh(X @ WEIGHTS.T), atol=1e-4)
    with pytest.raises(RuntimeError, match="choose from: encode, serving_default"):
        programs.convert(source, model, "--signature", "decode")


def test_one_that_cannot_be_converted_is_left_out_by_name(tmp_path):
    train = [Node("FlexTrain", Tensor(X, fed=True), custom=b"\0")]
    source = signed(tmp_path, infer=layer_and("ABS"), train=train)
    outcome = programs.attempt("convert", source, "-o", tmp_path / "m.rtm")
    assert "signature left out: train" in outcome.stdout
    assert "FlexTrain" in outcome.stderr
    assert programs.inspect(tmp_path / "m.rtm")["graphs"] == ["infer"]
