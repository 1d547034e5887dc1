"""Writes small .tflite files through LiteRT's own schema, and runs them in LiteRT."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from benchmarks import programs


def camel(name):
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(made, camel(name)), name
        setattr(made, camel(name), value)
    return made


class Tensor:
    """With elements it is a constant, unless it is `fed` as an input."""

    def __init__(self, elements=None, *, dtype=None, scale=None, zero=0, axis=0, **fields):
        self.elements = None if elements is None else np.asarray(elements, dtype)
        self.fed = fields.pop("fed", False)
        kind = np.dtype(dtype or np.float32 if elements is None else self.elements.dtype).name
        fields = {
            "shape": np.shape(elements),
            "type": vars(schema.TensorType)[kind.upper()],
        } | fields
        self.table = table("Tensor", **fields)
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            self.table.quantization = table(
                "QuantizationParameters",
                scale=scales,
                zero_point=np.full(len(scales), zero, np.int64),
                quantized_dimension=axis,
            )


class Node:
    """Inputs may be tensors, nodes (for their first output), None, or plain values, which become
    constants. `out` lists the outputs, and is one float tensor by default."""

    def __init__(self, op, *inputs, options=None, out=None, custom=None, **fields):
        self.op, self.custom, self.kind = op, custom, options
        self.options = options and table(f"{options}Options", **fields)
        self.inputs = [self.tensor(x) for x in inputs]
        self.outputs = [Tensor()] if out is None else out if isinstance(out, list) else [out]

    @staticmethod
    def tensor(x):
        if x is None or isinstance(x, Tensor | Node):
            return x
        if isinstance(x, np.ndarray):
            return Tensor(x)
        return Tensor(x, dtype=np.float32 if np.asarray(x).dtype.kind == "f" else np.int32)


class Model:
    """Each subgraph is a list of nodes, whose last gives its outputs, or (inputs, nodes, outputs).
    Nodes that feed those need no listing."""

    def __init__(self, *subgraphs):
        self.table = table("Model", version=3, operator_codes=[], buffers=[table("Buffer")])
        self.inputs = None
        self.table.subgraphs = [self.subgraph(each) for each in subgraphs]

    def subgraph(self, given):
        inputs, nodes, outputs = (
            given if isinstance(given, tuple) else ([], given, given[-1].outputs)
        )
        tensors, operators, seen = list(inputs), [], []

        def index(x):
            if isinstance(x, Node):
                add(x)
                x = x.outputs[0]
            if x is not None and x not in tensors:
                tensors.append(x)
            return -1 if x is None else tensors.index(x)

        def add(node):
            if node not in seen:
                seen.append(node)
                ends = [index(x) for x in node.inputs], [index(y) for y in node.outputs]
                operators.append(self.operator(node, *ends))

        for node in nodes:
            add(node)
        outputs = [index(y) for y in outputs]
        inputs = inputs or [x for x in tensors if x.fed]
        for number, x in enumerate(tensors):
            x.table.name = f"t{number}"
            if x.elements is not None and x not in inputs:
                x.table.buffer = len(self.table.buffers)
                self.table.buffers.append(table("Buffer", data=list(x.elements.tobytes())))
        if self.inputs is None:
            self.inputs = {x.table.name: x.elements for x in inputs}
        return table(
            "SubGraph",
            tensors=[x.table for x in tensors],
            inputs=[index(x) for x in inputs],
            outputs=outputs,
            operators=operators,
        )

    def operator(self, node, inputs, outputs):
        codes = self.table.operatorCodes
        code = getattr(schema.BuiltinOperator, "CUSTOM" if node.custom else node.op)
        codes.append(
            table("OperatorCode", builtin_code=code, deprecated_builtin_code=min(code, 127))
        )
        # LiteRT has no first version of this one.
        codes[-1].version = 2 if node.op == "BROADCAST_TO" else 1
        made = table("Operator", opcode_index=len(codes) - 1, inputs=inputs, outputs=outputs)
        if node.custom:
            codes[-1].customCode, made.customOptions = node.op, list(node.custom)
        elif hasattr(schema.BuiltinOptions, f"{node.kind}Options"):
            made.builtinOptionsType = getattr(schema.BuiltinOptions, f"{node.kind}Options")
            made.builtinOptions = node.options
        elif node.options:
            made.builtinOptions2Type = getattr(schema.BuiltinOptions2, f"{node.kind}Options")
            made.builtinOptions2 = node.options
        return made

    def write(self, folder):
        builder = flatbuffers.Builder()
        builder.Finish(self.table.Pack(builder), b"TFL3")
        path = folder / "model.tflite"
        path.write_bytes(builder.Output())
        return path

    def check(self, folder, *flags, tolerance=1e-5, runs=1):
        """Integers may be `tolerance` steps off, and floats that share of their range."""
        source = self.write(folder)
        model = programs.convert(source, folder / "model.rtm", "--quantize", "none", *flags)
        frames = {name: np.stack([x] * runs) for name, x in self.inputs.items()}
        expected = litert_outputs(source, frames.values())
        for ours, theirs in zip(programs.run(model, frames, "--stream"), expected, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            unit = max(np.abs(theirs).max(), 1e-3) if theirs.dtype.kind == "f" else 1
            np.testing.assert_allclose(ours.astype(float), theirs, rtol=0, atol=tolerance * unit)
        return programs.inspect(model)["operators"]


def litert_outputs(source, stacks, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    """Runs one frame of each input after another, and stacks each output."""
    interpreter = Interpreter(str(source), experimental_op_resolver_type=kernels)
    inputs = [port["index"] for port in interpreter.get_input_details()]
    outputs = [port["index"] for port in interpreter.get_output_details()]
    for index, stack in zip(inputs, stacks, strict=True):
        interpreter.resize_tensor_input(index, stack.shape[1:])
    interpreter.allocate_tensors()
    results = []
    for frame in zip(*stacks, strict=True):
        for index, x in zip(inputs, frame, strict=True):
            interpreter.set_tensor(index, np.asarray(x))
        interpreter.invoke()
        results.append([interpreter.get_tensor(index) for index in outputs])
    return [np.stack(each) for each in zip(*results, strict=True)]
