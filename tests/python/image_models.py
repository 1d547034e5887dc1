"""Small image models, and what `convert` stores about them."""

import struct
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
from onnx_graphs import Graph, node, normal

from benchmarks import programs

HEADER_BYTES = 64
# The slot of Graph.metadata in schema/graph.fbs.
METADATA = 4 + 2 * 8


def metadata_of(model):
    data = Path(model).read_bytes()[HEADER_BYTES:]
    graph = flatbuffers.Table(data, struct.unpack_from("<I", data)[0])
    start, entries = graph.Vector(graph.Offset(METADATA)), {}
    for index in range(graph.VectorLen(graph.Offset(METADATA))):
        entry = flatbuffers.Table(data, graph.Indirect(start + 4 * index))
        key, value = (entry.String(entry.Pos + entry.Offset(slot)).decode() for slot in (4, 6))
        entries[key] = value
    return entries


@dataclass
class Converted:
    metadata: dict
    summary: str
    warnings: str

    def keys(self, prefix):
        found = self.metadata.items()
        return {key.removeprefix(prefix): value for key, value in found if key.startswith(prefix)}

    @property
    def task(self):
        return self.keys("task.")

    @property
    def image(self):
        return self.keys("image.")


def save(graph, path="model.onnx", **metadata):
    model = graph.model()
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def attempt(source, *flags):
    source = save(source) if isinstance(source, Graph) else source
    return programs.attempt("convert", source, "-o", "model.rtm", "--quantize", "none", *flags)


def convert(source, *flags):
    result = programs.succeeded(attempt(source, *flags))
    return Converted(metadata_of("model.rtm"), result.stdout, result.stderr)


def giving(shape=(1, 3, 96, 96), **outputs):
    """A model whose outputs depend on its image, but always have these values."""
    nodes = [node("ReduceMean", ["x"], ["mean"], keepdims=0), node("Mul", ["mean", "0"], ["zero"])]
    constants = {"0": np.float32(0)}
    for name, values in outputs.items():
        constants[f"{name} values"] = np.float32(values)
        nodes.append(node("Add", [f"{name} values", "zero"], [f"{name} sum"]))
        kind = onnx.TensorProto.INT64 if values.dtype == np.int64 else onnx.TensorProto.FLOAT
        nodes.append(node("Cast", [f"{name} sum"], [name], to=kind))
    return Graph(nodes, {"x": normal(*shape)}, constants, list(outputs))


def dense(channels, *then, name="y", stride=1, side=32, image="x"):
    """A convolution from 8 features, and then the operators, each a name or (name, attributes)."""
    nodes = [
        node("Conv", [image, "w1"], ["a"], strides=[stride, stride]),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "w2"], ["0"]),
    ]
    for index, step in enumerate(then):
        op, attributes = (step, {}) if isinstance(step, str) else step
        nodes.append(node(op, [str(index)], [str(index + 1)], **attributes))
    nodes[-1].output[0] = name
    constants = {"w1": normal(8, 3, 1, 1), "w2": normal(channels, 8, 1, 1)}
    return Graph(nodes, {image: normal(1, 3, side, side)}, constants)


def pooled(channels, *then, **options):
    return dense(channels, "GlobalAveragePool", "Flatten", *then, **options)
