"""Builds a small ONNX graph, converts it, runs it, and compares it with another runtime.

graph = Graph([node("Add", ["x", "b"], ["y"])], {"x": normal(2, 3)}, {"b": normal(3)})
graph.check()
"""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from benchmarks import programs

MICROSOFT = "com.microsoft"

node = helper.make_node


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def run_onnxruntime(model, inputs):
    """With no graph optimizations, since fused int8 kernels can saturate. Takes a path too."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return session.run(None, inputs)


def run_reference(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


def assert_close(actual, expected, *, tolerance=1e-5, steps=0):
    """Two lists of outputs have the same types and shapes, and nearly the same values.

    Floats may differ by `tolerance` of the largest finite magnitude, and integers by `steps`.
    """
    for index, (ours, theirs) in enumerate(zip(actual, map(np.asarray, expected), strict=True)):
        name = f"output {index}"
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if theirs.dtype.kind == "f":
            largest = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0))
            np.testing.assert_allclose(ours, theirs, 0, tolerance * largest, err_msg=name)
        elif steps:
            np.testing.assert_allclose(ours.astype(np.int64), theirs, 0, steps, err_msg=name)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=name)


@dataclass
class Graph:
    nodes: list
    inputs: dict  # Name to array. It gives the declared type and shape, and the data to run on.
    constants: dict = field(default_factory=dict)
    outputs: list | None = None  # Names. By default, those of the last node.
    opset: int = 21
    axes: dict = field(default_factory=dict)  # {"x": {0: "batch"}} makes an axis symbolic.

    def model(self):
        def declare(name, array):
            shape = [self.axes.get(name, {}).get(i, size) for i, size in enumerate(array.shape)]
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            return helper.make_tensor_value_info(name, kind, shape)

        graph = helper.make_graph(
            self.nodes,
            "test",
            [declare(name, array) for name, array in self.inputs.items()],
            [onnx.ValueInfoProto(name=n) for n in self.outputs or self.nodes[-1].output if n],
            [numpy_helper.from_array(np.asarray(v), name) for name, v in self.constants.items()],
        )
        domains = sorted({each.domain for each in self.nodes} - {""})
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def convert(self, folder, *flags):
        """The .rtm's path. Nothing is quantized further unless the flags say so."""
        source = Path(folder) / "model.onnx"
        onnx.save(self.model(), source)
        default = () if "--quantize" in flags else ("--quantize", "none")
        return programs.convert(source, source.with_suffix(".rtm"), *default, *flags)

    def run(self, *flags):
        with tempfile.TemporaryDirectory() as folder:
            return programs.run(self.convert(folder, *flags), self.inputs)

    def operators(self, *flags):
        """As `rt inspect` lists them."""
        with tempfile.TemporaryDirectory() as folder:
            return programs.inspect(self.convert(folder, *flags))["operators"]

    def refusal(self, *flags):
        """What `convert` says. It must fail."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.convert(folder, *flags)
            except RuntimeError as error:
                status, message = str(error).split("\n", 1)
                assert status.endswith("gave 1:"), error
                return message
        raise AssertionError("the graph was converted")

    def check(self, *flags, reference=run_onnxruntime, also=(), **closeness):
        """Compares every output, on the graph's inputs and on each set of inputs in `also`."""
        with tempfile.TemporaryDirectory() as folder:
            converted = self.convert(folder, *flags)
            for inputs in (self.inputs, *also):
                expected = reference(self.model(), inputs)
                assert_close(programs.run(converted, inputs), expected, **closeness)
