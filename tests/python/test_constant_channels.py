"""Channels that are constant, or that nothing reads, leave a model without changing its results."""

import numpy as np
import pytest
from onnx_graphs import Graph, assert_close, node, normal, run_onnxruntime

from benchmarks import programs

M4 = ("--target", "cortex-m4")
LAYERS = ("Conv", "DepthwiseConv", "Linear")
SAME = {"pads": [1] * 4}


class Net:
    """Builds a QDQ model. Its scales are powers of two, so that ONNX Runtime's floats are exact."""

    def __init__(self, seed=0, shape=(2, 8, 4, 4)):
        self.rng = np.random.default_rng(seed)
        self.shape = shape
        self.nodes, self.constants, self.quantized = [], {}, []
        self.input = self.add("DequantizeLinear", "x", np.float32(1 / 16), np.uint8(128))

    def add(self, op, *inputs, **attributes):
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"c{len(self.constants)}")
            if not isinstance(value, str):
                self.constants[names[-1]] = value
        self.nodes.append(node(op, names, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def round(self, x, zero=100, scale=1 / 16):
        self.quantized.append(self.add("QuantizeLinear", x, np.float32(scale), np.uint8(zero)))
        return self.add("DequantizeLinear", self.quantized[-1], np.float32(scale), np.uint8(zero))

    def weights(self, *shape, rows=(), columns=()):
        """With zeros for those output and input channels."""
        weights = self.rng.integers(-100, 101, shape)
        weights[list(rows)] = 0
        weights[:, list(columns)] = 0
        return weights

    def sums(self, x, weights, bias=None, weight_zero=0, op="Conv", **attributes):
        """The bias is in steps of the result."""
        if bias is None:
            bias = self.rng.integers(1, 40, len(weights))
        step = np.float32(1 / 256)
        integers = (weights + 128 + weight_zero).astype(np.uint8)
        w = self.add("DequantizeLinear", integers, step, np.uint8(128 + weight_zero))
        b = self.add("DequantizeLinear", np.int32(bias) * 256, step / 16)
        return self.add(op, x, w, b, **attributes)

    def layer(self, x, weights, zero=100, **options):
        return self.round(self.sums(x, weights, **options), zero)

    def pool(self, x, op="MaxPool"):
        return self.add(op, x, kernel_shape=[3, 3], **SAME)

    def half_constant(self, **options):
        """32 channels, of which the even ones have no weights."""
        return self.layer(self.input, self.weights(32, 8, 1, 1, rows=range(0, 32, 2)), **options)

    def last(self, x, channels=32, window=1, **options):
        return self.layer(x, self.weights(5, channels, window, window), **options)

    def graph(self, *outputs):
        x = self.rng.integers(0, 256, self.shape, np.uint8)
        return Graph(self.nodes, {"x": x}, self.constants, [self.quantized[-1], *outputs])

    def check(self, *flags, outputs=()):
        """Compares every bit with ONNX Runtime, and gives the channels of each layer."""
        graph = self.graph(*outputs)
        extremes = self.rng.choice(np.uint8([0, 255]), self.shape)
        graph.check(*flags, also=[{"x": extremes}], tolerance=0)
        return widths(graph, *flags)


def widths(graph, *flags):
    return [op["output_shape"][-1] for op in graph.operators(*flags) if op["type"] in LAYERS]


@pytest.mark.parametrize("weight_zero", [0, -20])
@pytest.mark.parametrize("window", [1, 3])
def test_constants_go_into_the_offsets_of_the_next_layer(window, weight_zero):
    net = Net()
    net.last(net.half_constant(weight_zero=weight_zero), window=window, weight_zero=weight_zero)
    assert net.check() == [16, 5]


@pytest.mark.parametrize(("flags", "width"), [((), 32), (M4, 20)])
def test_some_stay_to_fill_the_granule(flags, width):
    net = Net()
    net.last(net.layer(net.input, net.weights(48, 8, 1, 1, rows=range(5, 36))), 48)
    assert net.check(*flags) == [width, 5]


def test_a_layer_of_which_nothing_is_needed_keeps_one_granule():
    net = Net()
    net.last(net.layer(net.input, net.weights(32, 8, 1, 1, rows=range(32))))
    assert net.check(*M4) == [4, 5]


@pytest.mark.parametrize(("margin", "width"), [(0, 16), (1, 32)])
def test_sums_that_cannot_pass_the_relu_are_constant(margin, width):
    """An input of 255 adds 127 steps to such a channel."""
    net = Net()
    weights = net.weights(32, 8, 1, 1, rows=range(16))
    weights[:16, :4] = 64
    net.last(net.layer(net.input, weights, zero=0, bias=[margin - 127] * 16 + [9] * 16))
    assert net.check() == [width, 5]


@pytest.mark.parametrize(("bias", "width"), [(0, 16), (7, 32)])
def test_padding_hides_only_a_constant_at_the_zero_point(bias, width):
    net = Net()
    net.last(net.half_constant(bias=[bias] * 32), window=3, **SAME)
    assert net.check() == [width, 5]


@pytest.mark.parametrize(("bias", "pads", "width"), [(0, 1, 16), (30, 0, 16), (30, 1, 32)])
def test_constants_pass_through_depthwise_convolutions(bias, pads, width):
    net = Net()
    x = net.half_constant(bias=[bias] * 32)
    net.last(net.layer(x, net.weights(32, 1, 3, 3), group=32, pads=[pads] * 4, weight_zero=9))
    assert net.check() == [width, width, 5]


@pytest.mark.parametrize(
    ("op", "constants", "attributes", "width"),
    [
        ("MaxPool", [], {"kernel_shape": [3, 3], **SAME}, 16),
        ("AveragePool", [], {"kernel_shape": [2, 2], **SAME}, 16),
        ("AveragePool", [], {"kernel_shape": [2, 2], "count_include_pad": 1, **SAME}, 32),
        ("GlobalAveragePool", [], {}, 16),
        ("ReduceMax", [np.int64([2])], {}, 16),
        ("Abs", [], {}, 16),
        ("Mul", [np.float32(-0.5)], {}, 16),
        ("Pad", [np.int64([0, 0, 1, 0, 0, 0, 0, 2]), np.float32(1)], {}, 32),
        ("Transpose", [], {"perm": [0, 1, 3, 2]}, 16),
        ("Softmax", [], {"axis": 1}, 32),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_constants_pass_through_what_keeps_channels_apart(op, constants, attributes, width):
    net = Net()
    net.last(net.round(net.add(op, net.half_constant(), *constants, **attributes)))
    assert net.check() == [width, 5]


def test_a_flattened_image_loses_its_channels_in_every_pixel():
    net = Net()
    x = net.add("Flatten", net.add("Transpose", net.half_constant(), perm=[0, 2, 3, 1]))
    net.layer(x, net.weights(5, 4 * 4 * 32) // 8, op="Gemm", transB=1)
    assert net.check() == [16, 5]


def test_channels_that_feed_only_unused_ones_go_too():
    net = Net()
    x = net.layer(net.input, net.weights(32, 8, 1, 1))
    for _ in range(3):
        weights = net.weights(32, 32, 1, 1)
        weights[:16, 16:] = 0
        x = net.layer(net.layer(x, net.weights(32, 1, 3, 3), group=32, **SAME), weights)
    net.layer(x, net.weights(5, 32, 1, 1, columns=range(16, 32)))
    assert net.check() == [16] * 7 + [5]


def test_channels_that_only_constants_feed_are_constant():
    net = Net()
    weights = net.weights(32, 32, 1, 1)
    weights[8:24, 1::2] = 0
    net.last(net.layer(net.half_constant(), weights))
    assert net.check() == [16, 16, 5]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize(("first", "width"), [(0, 16), (1, 32)])
def test_both_sides_of_a_sum_must_agree(fused, first, width):
    """Before a pool, a fused sum takes its residual as uint8."""
    net = Net()
    x = net.half_constant()
    y = net.sums(x, net.weights(32, 32, 1, 1, rows=range(first, 32, 2)))
    total = net.add("Add", x, y if fused else net.round(y))
    net.last(net.round(net.pool(total) if fused else total))
    assert net.check() == [width, width, 5]


def test_an_output_keeps_its_channels():
    net = Net()
    x = net.half_constant()
    net.last(x)
    assert net.check(outputs=[x]) == [32, 5]


def test_groups_keep_their_channels():
    net = Net()
    net.layer(net.half_constant(), net.weights(6, 16, 1, 1), group=2)
    assert net.check() == [32, 6]


def test_shared_weights_keep_their_channels():
    net = Net()
    weights = net.weights(32, 32, 1, 1, rows=range(16))
    net.last(net.layer(net.layer(net.half_constant(), weights), weights))
    assert net.check() == [32, 32, 32, 5]


@pytest.mark.parametrize(("weight", "width"), [(50, 48), (100, 64)])
def test_a_layer_gives_up_no_headroom_that_is_worth_more(weight, width):
    """Without the channels between them, the large weights would meet in a lane."""
    net = Net()
    x = net.layer(net.input, net.weights(64, 8, 1, 1, rows=range(1, 17)))
    weights = np.ones((5, 64, 1, 1), np.int64)
    weights[:, [0, 17]] = weight
    net.layer(x, weights)
    assert net.check() == [width, 5]


def random_net(seed):
    """With scales that do round."""
    net = Net(seed, (1, 8, 6, 6))
    rng = net.rng

    def some():
        return np.flatnonzero(rng.random(24) < rng.choice([0, 0.5, 0.9]))

    def sums(x, inputs=24, group=1):
        window = rng.choice([1, 3])
        zeros = {"rows": some(), "columns": some() % inputs} if group == 1 else {"rows": some()[:4]}
        weights = net.weights(24, inputs, window, window, **zeros)
        weights[some()] //= 50
        bias = rng.choice([-900, -20, 0, 30, 900], 24)
        return net.sums(x, weights, bias, rng.choice([0, 11]), group=group, pads=[window // 2] * 4)

    def rounded(x):
        return net.round(x, rng.choice([0, 0, 77]), rng.uniform(0.04, 0.1))

    tensors = [rounded(sums(net.input, 8))]
    steps = [
        sums,
        sums,
        lambda x: sums(x, 1, 24),
        lambda x: net.add("HardSwish", sums(x)),
        lambda x: net.add("Add", sums(x), str(rng.choice(tensors))),
        lambda x: net.add(str(rng.choice(["Sub", "Mul", "Max"])), x, str(rng.choice(tensors))),
        lambda x: net.add("Sin", x),
        lambda x: net.pool(net.add("Add", sums(x), x)),
        lambda x: net.pool(x, "AveragePool"),
    ]
    for step in rng.choice(len(steps), 6):
        tensors.append(rounded(steps[step](tensors[-1])))
    net.round(net.sums(tensors[-1], net.weights(16, 24, 1, 1, columns=some()) // 4))
    return net


def test_random_models_keep_every_bit():
    """The reference has each tensor as an output, so it keeps all channels."""
    narrowed = 0
    for seed in range(40):
        net = random_net(seed)
        graph, whole = net.graph(), net.graph(*net.quantized[:-1])
        whole.inputs = graph.inputs
        np.testing.assert_array_equal(graph.run(*M4)[0], whole.run(*M4)[0], f"seed {seed}")
        narrowed += min(widths(graph, *M4)[:-1]) < 24
    assert narrowed > 20


def pruned_floats():
    """The first layer has 16 rows of zeros, and the last ignores 16 other channels."""
    first, last = normal(48, 8, 3, 3) / 8, normal(16, 48, 1, 1)
    first[:16] = last[:, 32:] = 0
    nodes = [
        node("Conv", ["x", "first", "bias"], ["a"], **SAME),
        node("Relu", ["a"], ["b"]),
        node("Mul", ["b", "gain"], ["c"]),
        node("Tanh", ["c"], ["d"]),
        node("Conv", ["d", "last"], ["y"]),
    ]
    constants = {"first": first, "bias": normal(48), "gain": normal(48, 1, 1), "last": last}
    return Graph(nodes, {"x": normal(1, 8, 6, 6)}, constants)


def test_a_float_model_loses_channels_on_its_way_to_int8():
    graph = pruned_floats()
    flags = ("--quantize", "auto", "--keep-float", "*")
    graph.check(*flags)
    assert widths(graph, *flags) == [16, 16]
    graph.check("--quantize", "dynamic", tolerance=0.04)
    assert widths(graph, "--quantize", "dynamic") == [16, 16]

    graph.inputs["x"][0, 0, 0, 0] = np.nan
    graph.check(*flags)


def test_a_model_that_stays_in_float_still_multiplies_infinity_by_zero():
    graph = pruned_floats()
    graph.inputs["x"][0, 0, 0, 0] = np.inf
    expected = run_onnxruntime(graph.model(), graph.inputs)
    assert np.isnan(expected[0]).any()
    assert_close(graph.run(), expected)
    assert widths(graph) == [48, 16]


def test_half_of_the_wake_word_model_goes(data, tmp_path):
    model, report = tmp_path / "model.rtm", tmp_path / "report.html"
    source = data / "tiny/vww_96_int8.tflite"
    summary = programs.call("convert", source, "-o", model, "--report", report)
    assert "removed as constant or unused: 928 channels, with 3.6 M multiply-adds" in summary
    assert sum(op["multiply_adds"] for op in programs.inspect(model)["operators"]) < 3.9e6
    layers = report.read_text().split("<table id='layers'>")[1]
    assert layers.count("589.8 k") == 2
