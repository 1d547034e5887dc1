"""A CNN with random weights in the form of MLPerf Tiny's keyword spotter, a DS-CNN."""

import numpy as np

from tests.python.onnx_graphs import Graph, node, normal

CHANNELS = 64
CLASSES = 12


class Builder:
    """Each layer takes the last one's result. With `quantized`, all lie between Q and DQ nodes."""

    def __init__(self, quantized):
        self.quantized = quantized
        self.nodes = []
        self.constants = {}
        self.last = "x"
        self.scale = None

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def emit(self, op, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(node(op, list(inputs), [name], **attributes))
        return name

    def add(self, op, *inputs, **attributes):
        self.last = self.emit(op, self.last, *inputs, **attributes)

    def convert(self, op, scale, zero_point):
        if self.quantized:
            self.add(op, self.constant(np.float32(scale)), self.constant(np.int8(zero_point)))
        self.scale = scale

    def round(self, scale, zero_point):
        self.convert("QuantizeLinear", scale, zero_point)
        self.convert("DequantizeLinear", scale, zero_point)

    def parameter(self, values, scales, dtype):
        if not self.quantized:
            return self.constant(values)
        integers = np.rint((values.T / scales).T).astype(dtype)
        return self.emit("DequantizeLinear", self.constant(integers), self.constant(scales), axis=0)

    def product(self, op, shape, **attributes):
        seed = len(self.constants)
        weights = normal(*shape, seed=seed) * np.float32(np.sqrt(2 / np.prod(shape[1:])))
        scales = np.abs(weights).reshape(shape[0], -1).max(axis=1) / np.float32(127)
        bias = normal(shape[0], seed=seed) / np.float32(8)
        self.add(
            op,
            self.parameter(weights, scales, np.int8),
            self.parameter(bias, scales * np.float32(self.scale), np.int32),
            **attributes,
        )

    def convolve(self, shape, **attributes):
        self.product("Conv", shape, **attributes)
        self.add("Relu")
        self.round(1 / 32, -128)


def keyword_model(*, quantized):
    """The quantized one takes and gives int8, and its largest tensors have 8,000 bytes."""
    net = Builder(quantized)
    net.convert("DequantizeLinear", 1 / 32, 3)
    net.convolve((CHANNELS, 1, 10, 4), strides=[2, 2], pads=[4, 1, 5, 1])
    for _ in range(4):
        net.convolve((CHANNELS, 1, 3, 3), group=CHANNELS, pads=[1, 1, 1, 1])
        net.convolve((CHANNELS, CHANNELS, 1, 1))
    net.add("AveragePool", kernel_shape=[25, 5], strides=[25, 5])
    net.round(1 / 32, -128)
    net.add("Flatten")
    net.round(1 / 32, -128)
    net.product("Gemm", (CLASSES, CHANNELS), transB=1)
    net.round(1 / 16, 14)
    net.add("Softmax")
    net.convert("QuantizeLinear", 1 / 256, -128)

    x = normal(1, 1, 49, 10)
    if quantized:
        x = np.clip(np.rint(32 * x), -128, 127).astype(np.int8)
    return Graph(net.nodes, {"x": x}, net.constants)
