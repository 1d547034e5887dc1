"""Graphs of several kinds, with about as many ONNX nodes as is asked for, on small tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from benchmarks.network import Network

WIDTH = 16
# Too wide for the converter to tabulate, so that sizes stay formulas.
LENGTHS = "1:100000"


class Graph(Network):
    def __init__(self, *shape: int | str) -> None:
        super().__init__(tuple(size if isinstance(size, int) else 8 for size in shape))
        self.declared = shape
        self.inputs = ["x"]
        self.outputs: list[str] = []

    def number(self, x: float, dtype: type = np.float32) -> str:
        return self.constant([x], dtype)

    def model(self) -> Any:
        kind = onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info(name, kind, self.declared) for name in self.inputs]
        outputs = [onnx.ValueInfoProto(name=y) for y in self.outputs or self.nodes[-1].output]
        graph = helper.make_graph(self.nodes, "graph", inputs, outputs, self.constants)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])

    def flags(self) -> Sequence[str]:
        return ("--dim", f"length={LENGTHS}") if "length" in self.declared else ()


def chain(nodes: int) -> Graph:
    net, x = Graph(1, WIDTH), "x"
    while len(net.nodes) < nodes:
        x = net.node("Tanh", net.node("Add", x, net.number(net.random.normal())))
    return net


def linear(nodes: int) -> Graph:
    """Its inner widths vary, which gives the planner of the arena work."""
    net, x = Graph(4, WIDTH), "x"
    while len(net.nodes) < nodes:
        wide = int(net.random.integers(8, 64))
        y = net.dense(net.node("Relu", net.dense(x, WIDTH, wide)), wide, WIDTH)
        x = net.node("Tanh", net.node("Add", x, y))
    return net


def convolutions(nodes: int) -> Graph:
    net, x = Graph(1, WIDTH, 4, 4), "x"
    while len(net.nodes) < nodes:
        y = net.convolution(net.node("Relu", net.convolution(x, WIDTH, WIDTH, 3)), WIDTH, WIDTH, 1)
        x = net.node("Tanh", net.node("Add", x, y))
    return net


def fan(nodes: int) -> Graph:
    """Every node reads the input, and all results are live until one Concat joins them."""
    net = Graph(1, WIDTH)
    parts = [net.node("Clip", "x", net.number(-i / nodes)) for i in range(nodes)]
    net.node("Concat", *parts, axis=1)
    return net


def ports(nodes: int) -> Graph:
    """Each node has an input and an output of its own."""
    net = Graph(1, WIDTH)
    net.inputs = [f"x{i}" for i in range(nodes)]
    net.outputs = [net.node("Relu", x) for x in net.inputs]
    return net


def dynamic(nodes: int) -> Graph:
    """Each size is a formula of the one before."""
    net, x = Graph(1, "length", WIDTH), "x"
    start, axis, step = (net.number(i, np.int64) for i in range(3))
    while len(net.nodes) < nodes:
        x = net.node("Tanh", net.dense(x, WIDTH, WIDTH))
        x = net.node("Concat", x, x, axis=1)
        end = net.number(199_999 - len(net.nodes) // 2, np.int64)
        x = net.node("Slice", x, start, end, axis, step)
    return net


GRAPHS: dict[str, Callable[[int], Graph]] = {
    kind.__name__: kind for kind in (chain, linear, convolutions, fan, ports, dynamic)
}
