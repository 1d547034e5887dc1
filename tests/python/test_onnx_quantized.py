"""ONNX models that arrive quantized: their numbers, and that they stay in bytes."""

import numpy as np
import onnx
import pytest
from onnx_graphs import MICROSOFT, Graph, assert_close, node, normal, run_onnxruntime, run_reference
from onnxruntime import quantization

from benchmarks import models, programs

BYTES = pytest.mark.parametrize("kind", [np.uint8, np.int8])
IMAGE = (2, 6, 9, 8)


def integers(kind, *shape, seed=0):
    limits = np.iinfo(kind)
    return np.random.default_rng([seed, *shape]).integers(limits.min, limits.max + 1, shape, kind)


def zero(kind, unsigned):
    return kind(unsigned + np.iinfo(kind).min)


def assert_no_floats(operators):
    floats = [op["type"] for op in operators if op["precision"] != "int8"]
    assert not floats


def between_pairs(kind, nodes, constants, shape=IMAGE):
    """The nodes compute `y` from `a` and `b`, which come from bytes, as `y` goes back to them."""
    pairs = [node("DequantizeLinear", [f"q{x}", f"s{x}", f"z{x}"], [x]) for x in "ab"]
    parameters = {"sa": 0.031, "sb": 0.017, "sy": 0.043}
    parameters = {name: np.float32(scale) for name, scale in parameters.items()}
    parameters |= {"za": zero(kind, 120), "zb": zero(kind, 31), "zy": zero(kind, 101)}
    inputs = {"qa": integers(kind, *shape), "qb": integers(kind, *shape, seed=1)}
    last = node("QuantizeLinear", ["y", "sy", "zy"], ["qy"])
    return Graph([*pairs, *nodes, last], inputs, parameters | constants)


@BYTES
@pytest.mark.parametrize(
    ("nodes", "constants"),
    [
        ([node("Add", ["a", "b"], ["y"])], {}),
        ([node("Add", ["a", "b"], ["t"]), node("Relu", ["t"], ["y"])], {}),
        ([node("Mul", ["a", "b"], ["y"])], {}),
        *(([node("Mul", ["a", "c"], ["y"])], {"c": np.float32(c)}) for c in (0, -1.5, 0.25)),
        ([node("Relu", ["a"], ["y"])], {}),
        ([node("Sigmoid", ["a"], ["y"])], {"sy": np.float32(1 / 256)}),
        ([node("Mish", ["a"], ["y"])], {}),
        ([node("Concat", ["a", "b"], ["y"], axis=1)], {}),
        ([node("MaxPool", ["a"], ["y"], kernel_shape=[3, 2], pads=[1, 0, 1, 1])], {}),
        ([node("AveragePool", ["a"], ["y"], kernel_shape=[3, 3], pads=[1] * 4)], {}),
        ([node("GlobalAveragePool", ["a"], ["y"])], {}),
        ([node("Resize", ["a", "", "c"], ["y"])], {"c": np.float32([1, 1, 2, 3])}),
        (
            [node("Resize", ["a", "", "c"], ["y"], mode="linear")],
            {"c": np.float32([1, 1, 2, 3])},
        ),
    ],
    ids=lambda value: value[-1].op_type if isinstance(value, list) else "",
)
def test_an_operator_between_pairs_computes_on_bytes(kind, nodes, constants):
    graph = between_pairs(kind, nodes, constants)
    graph.check(steps=1)
    assert_no_floats(graph.operators())


@BYTES
@pytest.mark.parametrize("weight_kind", [np.uint8, np.int8])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("op", "shape", "weight_shape", "attributes"),
    [
        ("Conv", IMAGE, (6, 6, 3, 3), {"pads": [1, 2, 0, 1]}),
        ("Conv", IMAGE, (6, 1, 3, 3), {"pads": [1] * 4, "group": 6}),
        ("Conv", (2, 6, 11), (6, 3, 3), {"pads": [1, 1], "group": 2}),
        ("ConvTranspose", IMAGE, (6, 6, 3, 3), {"strides": [2, 2]}),
        ("Gemm", (5, 37), (6, 37), {"transB": 1}),
    ],
)
def test_products_keep_their_integers(
    kind, weight_kind, per_channel, op, shape, weight_shape, attributes
):
    count = (6,) if per_channel else ()
    scales = np.float32(1e-3 * (1 + np.abs(normal(*count))))
    constants = {"qw": integers(weight_kind, *weight_shape), "sw": scales}
    constants |= {"zw": integers(weight_kind, *count), "sc": scales * np.float32(0.031)}
    constants |= {"qc": integers(np.int16, 6).astype(np.int32)}
    nodes = [
        node("DequantizeLinear", ["qw", "sw", "zw"], ["w"], axis=int(op == "ConvTranspose")),
        node("DequantizeLinear", ["qc", "sc"], ["c"], axis=0),
        node(op, ["a", "w", "c"], ["t"], **attributes),
        node("Relu", ["t"], ["y"]),
    ]
    graph = between_pairs(kind, nodes, constants, shape)
    graph.check(steps=1)
    assert_no_floats(graph.operators())


@BYTES
@pytest.mark.parametrize("weight_kind", [np.uint8, np.int8])
@pytest.mark.parametrize("varying", [(), ("za",), ("b",)])
def test_integer_sums_are_exact(kind, weight_kind, varying):
    """They are too large for a float32, and neighbouring products overflow an int16."""
    a = integers(kind, 3, 1500) | kind(0x70)
    values = {"a": a, "b": integers(weight_kind, 1500, 19) | weight_kind(0x70)}
    values |= {"za": np.array(zero(kind, 3)), "zb": np.full(19, zero(weight_kind, 2))}
    inputs = {name: values.pop(name) for name in ("a", *varying)}
    graph = Graph([node("MatMulInteger", ["a", "b", "za", "zb"], ["y"])], inputs, values)
    graph.check(reference=run_reference)
    assert ("Linear" in [op["type"] for op in graph.operators()]) == ("b" not in varying)


@pytest.mark.parametrize("fused", [False, True])
def test_a_dynamic_linear_with_a_weight_zero_point_is_two_operators(fused):
    constants = {"w": integers(np.uint8, 40, 21), "sw": np.float32(0.01), "zw": np.uint8(77)}
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["q", "s", "z"]),
        node("MatMulInteger", ["q", "w", "z", "zw"], ["sums"]),
        node("Cast", ["sums"], ["real"], to=onnx.TensorProto.FLOAT),
        node("Mul", ["s", "sw"], ["scale"]),
        node("Mul", ["real", "scale"], ["scaled"]),
        node("Add", ["scaled", "bias"], ["y"]),
    ]
    if fused:
        nodes = [node("DynamicQuantizeMatMul", ["x", *constants, "bias"], ["y"], domain=MICROSOFT)]
    graph = Graph(nodes, {"x": normal(2, 5, 40)}, constants | {"bias": normal(21)})
    graph.check(also=[{"x": np.zeros((2, 5, 40), np.float32)}])
    computing = [op["type"] for op in graph.operators() if op["type"] != "Reshape"]
    assert computing == ["DynamicQuantize", "Linear"]


@pytest.mark.parametrize("zero_point", [-129, 128, 2**31 - 1])
def test_a_zero_point_that_no_byte_holds_is_still_subtracted(zero_point):
    x = integers(np.int8, 9)
    constants = {"scale": np.float32(0.5), "zero": np.int32(zero_point)}
    graph = Graph([node("DequantizeLinear", ["x", "scale", "zero"], ["y"])], {"x": x}, constants)
    expected = (x.astype(np.int64) - zero_point) * 0.5
    assert_close(graph.run(), [expected.astype(np.float32)])


def test_ports_of_bytes_state_their_scale(tmp_path):
    graph = between_pairs(np.int8, [node("Add", ["a", "b"], ["y"])], {})
    report = programs.inspect(graph.convert(tmp_path))
    ports = [(port["scale"], port["zero_point"]) for port in report["inputs"] + report["outputs"]]
    np.testing.assert_allclose(ports, [(0.031, -8), (0.017, -97), (0.043, -27)], 1e-6)


def small_network():
    nodes = [
        node("Conv", ["x", "w1", "b1"], ["c1"], pads=[1] * 4),
        node("Relu", ["c1"], ["r1"]),
        node("Conv", ["r1", "w2"], ["c2"], pads=[1] * 4, group=8),
        node("Sigmoid", ["c2"], ["gate"]),
        node("Mul", ["r1", "gate"], ["gated"]),
        node("Add", ["gated", "r1"], ["sum"]),
        node("MaxPool", ["sum"], ["small"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["small", "w3"], ["c3"]),
        node("GlobalAveragePool", ["c3"], ["mean"]),
        node("Flatten", ["mean"], ["flat"]),
        node("Gemm", ["flat", "w4", "b4"], ["y"], transB=1),
    ]
    shapes = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (12, 8, 1, 1)}
    shapes |= {"w4": (10, 12), "b4": (10,)}
    weights = {name: normal(*shape) / 4 for name, shape in shapes.items()}
    return Graph(nodes, {"x": normal(1, 3, 12, 12)}, weights)


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("kind", [quantization.QuantType.QUInt8, quantization.QuantType.QInt8])
def test_what_onnxruntime_quantized_stays_in_int8_and_channels_last(form, kind, tmp_path):
    graph, source = small_network(), tmp_path / "int8.onnx"
    model = onnx.shape_inference.infer_shapes(graph.model())
    if form == "dynamic":
        quantization.quantize_dynamic(model, source, weight_type=kind)
    else:
        samples = iter([graph.inputs])
        reader = type("Reader", (), {"get_next": lambda _: next(samples, None)})()
        flags = {"activation_type": kind, "weight_type": kind, "per_channel": True}
        quantization.quantize_static(model, source, reader, quantization.QuantFormat[form], **flags)
    converted = programs.convert(source, tmp_path / "int8.rtm")
    expected = run_onnxruntime(source, graph.inputs)
    assert_close(programs.run(converted, graph.inputs), expected, tolerance=0.01)

    operators = programs.inspect(converted)["operators"]
    types = [op["type"] for op in operators]
    assert [op["precision"] for op in operators if op["multiply_adds"]] == ["int8"] * 4
    assert types.count("Transpose") == 1
    assert types.count("Dequantize") == (form != "dynamic")


def with_unsigned_weights(source):
    """The same model, in the form in which ONNX Runtime's AVX2 kernels cannot saturate."""
    model = onnx.load(source)
    products = [
        each for each in model.graph.node if each.op_type in ("QLinearConv", "QLinearMatMul")
    ]
    names = {each.input[index] for each in products for index in (3, 5)}
    for tensor in model.graph.initializer:
        if tensor.name in names and tensor.data_type == onnx.TensorProto.INT8:
            shifted = onnx.numpy_helper.to_array(tensor).view(np.uint8) ^ np.uint8(128)
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(shifted), tensor.name))
    return model


def test_shufflenet_matches_onnxruntime(data, converted):
    source = data / "models/shufflenet-v2-12-int8.onnx"
    model = converted(source)
    name = programs.inspect(model)["inputs"][0]["name"]
    for photo in sorted((data / "imagenet").glob("*.jpg"))[:3]:
        inputs = {name: models.preprocess(photo)[None]}
        expected = run_onnxruntime(with_unsigned_weights(source), inputs)
        assert_close(programs.run(model, inputs), expected, tolerance=0.02)
    types = [op["type"] for op in programs.inspect(model)["operators"]]
    assert (types.count("Quantize"), types.count("Dequantize")) == (1, 1)


def test_the_hubs_quantized_minilm_matches_onnxruntime(converted):
    source = models.minilm("onnx/model_quantized.onnx")
    model = converted(source, *models.MINILM_FLAGS)
    inputs = models.minilm_inputs([101, 1037, 4937, 18335, 2006, 1996, 10682, 102])
    assert_close(programs.run(model, inputs), run_onnxruntime(source, inputs), tolerance=0.02)
    linears = [op for op in programs.inspect(model)["operators"] if op["type"] == "Linear"]
    assert [op["precision"] for op in linears] == ["int8"] * 36


@pytest.mark.parametrize("kind", [np.int16, np.uint16])
@pytest.mark.parametrize(
    ("op", "shape", "weight_shape"),
    [("MatMul", (5, 512), (512, 256)), ("Conv", (1, 64, 6, 6), (128, 64, 3, 3))],
)
def test_16_bit_activations_are_kept_and_the_file_does_not_grow(
    tmp_path, kind, op, shape, weight_shape
):
    nodes = [
        node("QuantizeLinear", ["x", "sx", "zx"], ["q"]),
        node("DequantizeLinear", ["q", "sx", "zx"], ["a"]),
        node("DequantizeLinear", ["qw", "sw"], ["w"]),
        node(op, ["a", "w"], ["y"]),
    ]
    constants = {"sx": np.float32(0.01), "zx": zero(kind, 30001), "sw": np.float32(0.02)}
    constants["qw"] = integers(np.int8, *weight_shape)
    # In 8 bits, the one large value would leave the others a step of about 1.
    x = normal(*shape)
    x.flat[0] = 300
    graph = Graph(nodes, {"x": x}, constants)
    graph.check("--quantize", "auto")
    model = graph.convert(tmp_path, "--quantize", "auto")
    assert model.stat().st_size < 1.1 * (tmp_path / "model.onnx").stat().st_size
    assert programs.int8_share(model) == 1


@pytest.mark.parametrize("block", [32, 128])
def test_blocked_4_bit_weights_are_kept_and_the_file_does_not_grow(tmp_path, block):
    nibbles = (integers(np.int8, 256, 256) >> 4).astype(
        onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
    )
    nodes = [
        node("DequantizeLinear", ["qw", "sw"], ["w"], axis=0, block_size=block),
        node("MatMul", ["x", "w"], ["y"]),
    ]
    scales = 0.1 + np.abs(normal(256 // block, 256))
    graph = Graph(nodes, {"x": normal(5, 256)}, {"qw": nibbles, "sw": scales})
    graph.check()
    graph.check("--quantize", "auto", tolerance=0.02)
    model = graph.convert(tmp_path, "--quantize", "auto")
    assert model.stat().st_size < 1.1 * (tmp_path / "model.onnx").stat().st_size


@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("scale", "zero_point"),
    [(np.float32(0.01), np.int16(3)), (np.float32([0.01, 0.02]), np.int8([0, 1]))],
    ids=["16 bits", "a scale for each channel"],
)
def test_no_quantizer_hides_what_is_not_finite(scale, zero_point, odd):
    nodes = [node("QuantizeLinear", ["x", "s", "z"], ["y"])]
    graph = Graph(nodes, {"x": np.float32([[3e38, -0.5]])}, {"s": scale, "z": zero_point})
    assert graph.run()[0][0, 0] == np.iinfo(zero_point.dtype).max
    graph.inputs["x"][0, 1] = odd
    with pytest.raises(RuntimeError, match="NaN or an infinity"):
        graph.run()


def test_a_function_of_bytes_hides_no_nan():
    graph = between_pairs(np.uint8, [node("Sqrt", ["a"], ["y"])], {})
    with pytest.raises(RuntimeError, match="NaN or an infinity"):
        graph.run()
    graph.inputs["qa"] |= 128
    graph.check(steps=1)
