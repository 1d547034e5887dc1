"""The peers' quantizers. A new one is a function here and an entry in PEERS."""

import importlib.metadata
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models
from benchmarks.accuracy import outputs
from benchmarks.accuracy.outputs import Runner
from benchmarks.accuracy.scores import Outputs, Score
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Tensors

# For an older model, ONNX Runtime's quantizer writes a file that it cannot load.
PER_CHANNEL_OPSET = 13


@dataclass(frozen=True)
class Peer:
    # Quantizes the task's model, and may keep files in the folder.
    quantize: Callable[[Task, Path], Runner]
    # The package whose version the scores belong to.
    package: str
    needs_data: bool = True

    @property
    def release(self) -> str:
        return f"{self.package} {importlib.metadata.version(self.package)}"


def calibration_inputs(task: Task) -> list[Tensors]:
    """The samples that librt gets, with the state that the float model has at each."""
    if task.calibration.is_dir():
        return [dict(np.load(file)) for file in sorted(task.calibration.iterdir())]
    joined = {name: tensor[:, None] for name, tensor in np.load(task.calibration).items()}
    if task.state:
        run = outputs.onnxruntime_runner(task.source)
        return [inputs for inputs, _ in outputs.follow(task, run, joined)]
    return [dict(zip(joined, row, strict=True)) for row in zip(*joined.values(), strict=True)]


def modernized(source: Path, folder: Path) -> Path:
    """An old model in a newer opset, with its batch normalizations folded into its weights."""
    import onnx
    from onnxruntime import quantization

    opsets = onnx.load(source, load_external_data=False).opset_import
    if all(opset.domain or opset.version >= PER_CHANNEL_OPSET for opset in opsets):
        return source
    model = onnx.version_converter.convert_version(onnx.load(source), PER_CHANNEL_OPSET)
    # Old exporters list weights as inputs, which keeps them from being folded.
    weights = {weight.name for weight in model.graph.initializer}
    for port in [port for port in model.graph.input if port.name in weights]:
        model.graph.input.remove(port)
    upgraded, folded = folder / "upgraded.onnx", folder / "folded.onnx"
    onnx.save(model, upgraded)
    quantization.quant_pre_process(upgraded, folded, skip_symbolic_shape=True)
    return folded


def onnxruntime_static(reduce_range: bool, task: Task, folder: Path) -> Runner:
    source, model = modernized(task.source, folder), folder / "model.onnx"
    models.onnxruntime_quantize(source, model, calibration_inputs(task), reduce_range)
    return outputs.onnxruntime_runner(model)


def onnxruntime_dynamic(task: Task, folder: Path) -> Runner:
    """With 7-bit weights, as its manual advises for CPUs on which 8 bits saturate."""
    import onnx
    from onnxruntime import quantization

    # The quantizer transposes Gemm's weights, and then trips over the shapes noted for them.
    source = onnx.load(task.source)
    del source.graph.value_info[:]
    model = folder / "model.onnx"
    quantization.quantize_dynamic(source, model, per_channel=True, reduce_range=True)
    return outputs.onnxruntime_runner(model)


def openvino_static(task: Task, _: Path) -> Runner:
    # Both packages report their use over the network unless they think that they run in CI.
    os.environ.update(CI="true", NNCF_CI="1")
    import nncf
    import openvino

    samples = calibration_inputs(task)
    shapes = {name: list(tensor.shape) for name, tensor in samples[0].items()}
    fixed = all(list(s[name].shape) == shape for s in samples for name, shape in shapes.items())
    source = openvino.convert_model(task.source, input=shapes if fixed else None)
    # Its manual asks for this setting with transformers.
    attends = any(op.get_type_name() == "MVN" for op in source.get_ops())
    quantized = nncf.quantize(
        source,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if attends else None,
    )
    model = openvino.compile_model(quantized, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda inputs: {
        port.any_name: tensor
        for port, tensor in model({name: np.array(t) for name, t in inputs.items()}).items()
    }


PEERS = {
    "ORT": Peer(partial(onnxruntime_static, False), "onnxruntime"),
    "ORT-7bit": Peer(partial(onnxruntime_static, True), "onnxruntime"),
    "ORT-dynamic": Peer(onnxruntime_dynamic, "onnxruntime", needs_data=False),
    "OpenVINO": Peer(openvino_static, "nncf"),
}


def score(name: str, task: Task, count: int) -> Score:
    """A peer's score on the first samples. It runs once for each of its releases."""
    peer = PEERS[name]

    def run() -> Outputs:
        with tempfile.TemporaryDirectory() as folder:
            runner = peer.quantize(task, Path(folder))
            return outputs.runner_outputs(task, runner, task.samples[:count])

    actual = outputs.cached(task, f"{name} {peer.release} {count}".replace(" ", "_"), run)
    return task.score(actual, outputs.float_outputs(task, count))
