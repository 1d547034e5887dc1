"""Each front end refuses what it has not read, and versions that are newer than it knows."""

import json
import zipfile

import numpy as np
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from onnx import helper
from onnx_graphs import MICROSOFT, Graph, node, normal
from tflite_graphs import Model, Node, Tensor

from benchmarks import programs

X = normal(2, 4)


def refusal(source):
    result = programs.attempt("convert", source, "-o", source.with_suffix(".rtm"))
    assert result.returncode == 1
    assert not source.with_suffix(".rtm").exists()
    return result.stderr


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (node("Relu", ["x"], ["y"], made_up=1), "attribute 'made_up'"),
        (node("Add", ["x", "x"], ["y"], axis=0), "attribute 'axis'"),
        (node("Gelu", ["x"], ["y"], domain=MICROSOFT, approximate="tanh"), "'approximate'"),
        (node("QuickGelu", ["x", "x"], ["y"], domain=MICROSOFT), "input 'x'"),
        (node("Split", ["x"], ["y", "z"], num_outputs=4), "'num_outputs' is 4"),
    ],
)
def test_onnx_attributes_and_inputs(made, words):
    assert words in Graph([made], {"x": X}).refusal()


def test_an_onnx_attribute_in_a_branch():
    inner = node("Relu", ["x"], ["z"], made_up=1)
    body = helper.make_graph([inner], "body", [], [helper.make_empty_tensor_value_info("z")])
    branch = node("If", ["yes"], ["y"], then_branch=body, else_branch=body)
    assert "'made_up'" in Graph([branch], {"x": X}, {"yes": np.array(True)}).refusal()


def test_onnx_attributes_that_change_nothing_pass():
    nodes = [
        node("LayerNormalization", ["x", "gain"], ["a"], stash_type=1),
        node("Dropout", ["a"], ["b"], seed=3),
        node("Cast", ["b"], ["c"], to=1, saturate=1),
        node("Reshape", ["c", "shape"], ["d"], allowzero=1),
        node("ReduceSum", ["d", "axes"], ["y"], noop_with_empty_axes=1),
    ]
    Graph(nodes, {"x": X}, {"gain": normal(4), "shape": [4, 2], "axes": [1]}).check()


@pytest.mark.parametrize(("domain", "words"), [("", "ONNX opset 99"), (MICROSOFT, "soft opset 99")])
def test_a_newer_onnx_opset(domain, words, tmp_path):
    model = Graph([node("Gelu", ["x"], ["y"], domain=domain)], {"x": X}).model()
    model.opset_import[-1].version = 99
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert words in refusal(tmp_path / "model.onnx")


def test_pytorch_arguments_and_opset(tmp_path):
    torch.export.save(torch.export.export(torch.nn.ReLU(), (torch.ones(2),)), tmp_path / "good.pt2")

    def edited(change):
        with (
            zipfile.ZipFile(tmp_path / "good.pt2") as old,
            zipfile.ZipFile(tmp_path / "bad.pt2", "w") as new,
        ):
            for name in old.namelist():
                data = old.read(name)
                if name.endswith("models/model.json"):
                    change(model := json.loads(data))
                    data = json.dumps(model)
                new.writestr(name, data)
        return refusal(tmp_path / "bad.pt2")

    def adding(value):
        given = {"name": "made_up", "arg": value, "kind": 2}
        return lambda model: model["graph_module"]["graph"]["nodes"][0]["inputs"].append(given)

    assert "argument 'made_up'" in edited(adding({"as_int": 1}))
    assert "argument 'made_up'" in edited(adding({"as_strings": ["a"]}))
    assert "aten opset 99" in edited(lambda model: model["opset_version"].update(aten=99))


def stablehlo(folder, line):
    (folder / "model.mlir").write_text(
        "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\n"
        f"%y = {line} -> tensor<2xf32>\nreturn %y : tensor<2xf32>\n}}\n"
    )
    return folder / "model.mlir"


@pytest.mark.parametrize(
    "line",
    [
        "stablehlo.abs %x {made_up = 1 : i64} : (tensor<2xf32>)",
        "stablehlo.abs %x {made_up} : (tensor<2xf32>)",
        "stablehlo.reverse %x, dims = [0], made_up = [1] : (tensor<2xf32>)",
        '"stablehlo.abs"(%x) <{made_up = {}}> : (tensor<2xf32>)',
        '"stablehlo.dot_general"(%x, %x) <{dot_dimension_numbers = #stablehlo.dot<made_up = [0], '
        "lhs_batching_dimensions = [0], rhs_batching_dimensions = [0]>}> "
        ": (tensor<2xf32>, tensor<2xf32>)",
    ],
)
def test_stablehlo_attributes(line, tmp_path):
    assert "attribute 'made_up'" in refusal(stablehlo(tmp_path, line))


def test_discardable_stablehlo_attributes_pass(tmp_path):
    notes = '{mhlo.sharding = "{replicated}", mhlo.frontend_attributes = {a = "b"}}'
    source = stablehlo(tmp_path, f"stablehlo.abs %x {notes} : (tensor<2xf32>)")
    model = programs.convert(source, tmp_path / "model.rtm")
    assert programs.run(model, {"arg0": np.float32([-1, 2])})[0].tolist() == [1, 2]


def fed():
    return Tensor(X, fed=True)


def test_tflite_options(tmp_path):
    def message(made):
        return refusal(Model([made]).write(tmp_path))

    assert "option 'beta'" in message(Node("LOG_SOFTMAX", fed(), options="Softmax", beta=2))
    assert "field 0 of options table 18" in message(
        Node("RELU", fed(), options="SkipGram", ngram_size=2)
    )
    layer = Node("FULLY_CONNECTED", fed(), X, None, options="FullyConnected", quant_spec=[1])
    assert "'quant_spec'" in message(layer)


def test_a_tflite_option_that_is_newer_than_the_schema(tmp_path):
    class Newer:
        def Pack(self, builder):  # noqa: N802
            builder.StartObject(2)
            builder.PrependInt32Slot(1, 7, 0)
            return builder.EndObject()

    made = Node("GELU", fed(), options="Gelu")
    made.options = Newer()
    message = refusal(Model([made]).write(tmp_path))
    assert f"field 1 of options table {schema.BuiltinOptions.GeluOptions}" in message


def test_an_option_of_a_custom_tflite_operator(tmp_path):
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], 1.0)
    options |= dict.fromkeys(["num_classes", "max_detections", "max_classes_per_detection"], 1)
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5, "made_up": 1}
    inputs = Tensor(X[None], fed=True), Tensor(X[None], fed=True), X
    custom, out = flexbuffers.Dumps(options), [Tensor() for _ in range(4)]
    made = Node("TFLite_Detection_PostProcess", *inputs, custom=custom, out=out)
    assert "option 'made_up'" in refusal(Model([made]).write(tmp_path))


def test_a_newer_version_of_a_tflite_operator(tmp_path):
    model = Model([Node("TANH", fed())])
    model.table.operatorCodes[0].version = 3
    model.check(tmp_path)
    (tmp_path / "model.rtm").unlink()
    model.table.operatorCodes[0].version = 99
    message = refusal(model.write(tmp_path))
    assert "TANH" in message
    assert "version 99 is newer" in message
