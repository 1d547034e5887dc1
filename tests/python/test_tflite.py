"""Real .tflite models beside LiteRT, and the handling of the file itself."""

import re
from pathlib import Path

import checks
import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from tflite_graphs import Model, Node, Tensor, litert_outputs

from benchmarks import models, programs

MOBILENET = "models/tf2_mobilenet_v2_1.0_224_ptq.tflite"
KEYWORDS = "tiny/kws_ref_model.tflite"
QUANTIZED = [
    MOBILENET,
    KEYWORDS,
    "models/mobilenet_v1_0.25_128_quant.tflite",
    "tiny/ad01_int8.tflite",
    "tiny/pretrainedResnet_quant.tflite",
    "tiny/vww_96_int8.tflite",
]


def samples(data, source):
    [port] = Interpreter(str(source)).get_input_details()
    if port["shape"][-1] == 3:
        pixels = models.photo_bytes(data, port["shape"][1], 8)[0].astype(int)
        return port["name"], (pixels - 128 * (port["dtype"] == np.int8)).astype(port["dtype"])
    noise = np.random.default_rng(0).normal(port["quantization"][1], 8, (8, *port["shape"]))
    return port["name"], noise.astype(port["dtype"])


def top_1(source, model, x, labels):
    """librt's score, then LiteRT's."""
    [ours] = programs.run(model, {programs.inspect(model)["inputs"][0]["name"]: x}, "--stream")
    [theirs] = litert_outputs(source, [x], OpResolverType.AUTO)
    scores = [np.mean(y[:, 0].argmax(1) == labels) for y in (ours, theirs)]
    print(f"{source.name}: librt {scores[0]:.1%}, LiteRT {scores[1]:.1%}")
    return scores


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantized_model_stays_in_bytes_and_near_litert(name, data, converted):
    model = converted(data / name)
    assert checks.int8_share(model) == 1
    kinds = [op["type"] for op in programs.inspect(model)["operators"]]
    assert "Transpose" not in kinds
    assert kinds.count("Dequantize") == kinds.count("Quantize") == kinds.count("Softmax")

    port, x = samples(data, data / name)
    [ours] = programs.run(model, {port: x}, "--stream")
    [theirs] = litert_outputs(data / name, [x], OpResolverType.AUTO)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert np.abs(ours.astype(int) - theirs).mean() < 1
    checks.assert_same_bits_everywhere(model, {port: x[0]})


def test_the_float_model_matches_litert(data, converted):
    source = data / "tiny/pretrainedResnet.tflite"
    port, x = samples(data, source)
    [ours] = programs.run(converted(source, "--quantize", "none"), {port: x}, "--stream")
    np.testing.assert_allclose(ours, litert_outputs(source, [x])[0], atol=1e-4)


def test_mobilenet_scores_within_a_point_of_litert(data, converted):
    ours, theirs = top_1(
        data / MOBILENET, converted(data / MOBILENET), *models.photo_bytes(data, 224)
    )
    assert theirs > 0.6
    assert abs(ours - theirs) <= 0.01


def test_the_keyword_model_reaches_its_floor(data, converted):
    given = np.load(data / "tiny/kws_samples.npz")
    x = given["x"].reshape(-1, 1, 49, 10, 1)
    assert top_1(data / KEYWORDS, converted(data / KEYWORDS), x, given["y"])[0] >= 0.9


def test_ports_tell_their_scales(data, converted):
    report = programs.inspect(converted(data / KEYWORDS))
    litert = Interpreter(str(data / KEYWORDS))
    for ours, theirs in zip(
        report["inputs"] + report["outputs"],
        litert.get_input_details() + litert.get_output_details(),
        strict=True,
    ):
        assert ours["name"] == theirs["name"]
        assert (ours["scale"], ours["zero_point"]) == pytest.approx(theirs["quantization"])


def test_our_schema_is_a_part_of_literts():
    ours = (Path(__file__).parents[2] / "converter/frontends/tflite/tflite.fbs").read_text()
    real = Path(schema.__file__).read_text()
    blocks = re.findall(r"(enum|union|table) (\w+)[^{]*{(.*?)}", re.sub("//.*", "", ours), re.S)
    assert len(blocks) > 40
    unions = {name for kind, name, _ in blocks if kind == "union"}
    for kind, name, body in blocks:
        if kind != "table":
            for position, (entry, number) in enumerate(re.findall(r"(\w+)(?: = (\d+))?", body)):
                assert getattr(getattr(schema, name), entry) == int(number or position)
            continue
        slot = 0
        for field, kind_of_field, default in re.findall(r"(\w+): ([\w\[\]]+)(?: = (\d+))?", body):
            slot += kind_of_field in unions
            if not re.search(rf"\b{field}: [^;]*deprecated", body):
                adder = name + "Add" + field.title().replace("_", "")
                [found] = re.findall(rf"def {adder}\(.*\s+.*Slot\((\d+), .*, (\S+)\)", real)
                assert (int(found[0]), float(found[1])) == (slot, int(default or 0)), adder
            slot += 1


def small_model():
    x = Tensor(np.float32([[1, 2, 3]]), fed=True)
    weights = np.float32([[1, 0, 2], [4, 5, 6]])
    return Model([Node("FULLY_CONNECTED", x, weights, None, options="FullyConnected")])


def refusal(source, *flags):
    result = programs.attempt("convert", source, "-o", source.with_suffix(".rtm"), *flags)
    assert result.returncode == 1
    assert not source.with_suffix(".rtm").exists()
    return result.stderr


def test_weights_may_follow_the_flatbuffer(tmp_path):
    model = small_model()
    buffer = model.table.buffers[1]
    weights, buffer.data = bytes(buffer.data), None
    buffer.offset, buffer.size = 1024, len(weights)
    source = model.write(tmp_path)
    assert "cut off" in refusal(source)
    source.write_bytes(source.read_bytes().ljust(1024, b"\0") + weights)
    converted = programs.convert(source, tmp_path / "model.rtm", "--quantize", "none")
    assert programs.run(converted, model.inputs)[0].tolist() == [[7, 32]]


def test_one_message_names_every_unsupported_operator(tmp_path):
    x = Tensor(np.float32([1]), fed=True)
    last = Node(
        "FlexErf", Node("SKIP_GRAM", Node("SKIP_GRAM", Node("LSH_PROJECTION", x))), custom=b"\0"
    )
    message = refusal(Model([last]).write(tmp_path))
    for part in ("custom:FlexErf, at", "LSH_PROJECTION, at", "SKIP_GRAM, at node 't2' and 1 more"):
        assert part in message


def test_a_file_is_called_cut_off_wherever_it_ends(tmp_path):
    source = small_model().write(tmp_path)
    whole = source.read_bytes()
    for length in [*range(1, 10), *range(10, len(whole) - 4, 23)]:
        source.write_bytes(whole[:length])
        assert "model.tflite is cut off" in refusal(source), length


def test_a_small_file_cannot_unpack_to_a_large_model(tmp_path):
    builder = flatbuffers.Builder()

    def only_field(slot, count, table):
        builder.StartVector(4, count, 4)
        for _ in range(count):
            builder.PrependUOffsetTRelative(table)
        tables = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, tables, 0)

    only_field(0, 2000, Tensor(name="x" * 10000).table.Pack(builder))
    only_field(2, 1, builder.EndObject())
    schema.ModelAddVersion(builder, 3)
    builder.Finish(builder.EndObject(), b"TFL3")
    (tmp_path / "model.tflite").write_bytes(builder.Output())
    assert "its parts overlap" in refusal(tmp_path / "model.tflite")


def odd_models():
    def fed(*shape, **fields):
        return Tensor(np.zeros(shape, np.float32), fed=True, **fields)

    def nibbles(*shape):
        return Tensor(np.int8([1]), type=schema.TensorType.INT4, shape=shape, scale=1)

    def detection(options):
        inputs = fed(1, 2, 4), fed(1, 2, 3), np.ones((2, 4), np.float32)
        return Node("TFLite_Detection_PostProcess", *inputs, custom=options)

    scales = {f"{axis}_scale": 1.0 for axis in "yxhw"}
    # A map of one key, with no zero byte to end that key.
    endless_key = b"y\x01\x02\x01\x01\x01\x05\x04\x02\x24\x01"

    again = {"options": "If", "then_subgraph_index": 0}
    return {
        "nested too deeply": Node("IF", np.array([True]), fed(1), **again),
        "is too large": Node("ADD", fed(1), nibbles(*[2**30] * 4)),
        "needs 2 bytes": Node("ADD", fed(1), nibbles(3)),
        "has 9 axes": Node("NEG", fed(*[1] * 9)),
        "its options are damaged": detection(b"\xff\xff\xff"),
        "'y_scale' is missing": detection(endless_key),
        "must be a count": detection(flexbuffers.Dumps(scales | {"num_classes": 1e20})),
    }


@pytest.mark.parametrize("words", odd_models())
def test_an_odd_model_is_refused_in_one_short_message(words, tmp_path):
    message = refusal(Model([odd_models()[words]]).write(tmp_path))
    assert words in message
    assert len(message) < 300


def test_squeeze_without_axes_refuses_a_size_that_is_only_sometimes_1(tmp_path):
    x = Tensor(np.float32([[1], [2]]), fed=True, shape_signature=[-1, 1])
    model = Model([Node("SQUEEZE", x, options="Squeeze")])
    assert "it names no axes" in refusal(model.write(tmp_path), "--dim", "t0:0=1:4")
    model.check(tmp_path, "--dim", "t0:0=2:4")


def test_a_damaged_file_is_refused_or_converts(tmp_path):
    source = small_model().write(tmp_path)
    whole = source.read_bytes()
    source.write_bytes(whole[: len(whole) // 2])
    assert "damaged" in refusal(source)
    for place in range(0, len(whole), 4):
        source.write_bytes(whole[:place] + bytes([whole[place] ^ 0x14]) + whole[place + 1 :])
        result = programs.attempt("convert", source, "-o", tmp_path / "other.rtm")
        assert result.returncode in (0, 1), place
