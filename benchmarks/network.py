"""Builds ONNX graphs with random weights."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Network:
    """Collects ONNX nodes. Each method gives the name of its result."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.random = np.random.default_rng(0)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any, dtype: type = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def weights(self, depth: int, *shape: int) -> str:
        return self.constant(self.random.normal(0, depth**-0.5, shape))

    def convolution(
        self, x: str, inputs: int, outputs: int, taps: int, stride: int = 1, groups: int = 1
    ) -> str:
        weights = self.weights(inputs // groups * taps**2, outputs, inputs // groups, taps, taps)
        window = {"strides": [stride] * 2, "pads": [taps // 2] * 4, "group": groups}
        return self.node("Conv", x, weights, self.weights(100, outputs), **window)

    def dense(self, x: str, inputs: int, outputs: int) -> str:
        product = self.node("MatMul", x, self.weights(inputs, inputs, outputs))
        return self.node("Add", product, self.weights(100, outputs))

    def save(self, path: Path) -> None:
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)
        y = onnx.ValueInfoProto(name=self.nodes[-1].output[0])
        graph = helper.make_graph(self.nodes, path.stem, [x], [y], self.constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
