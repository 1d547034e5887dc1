"""The peers' quantizers. A new one is a function here and an entry in PEERS."""

import importlib.metadata
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models
from benchmarks.accuracy import outputs
from benchmarks.accuracy.outputs import Runner
from benchmarks.accuracy.scores import Score
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Tensors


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


def onnxruntime_static(reduce_range: bool, task: Task, folder: Path) -> Runner:
    model = folder / "model.onnx"
    models.onnxruntime_quantize(task.source, model, calibration_inputs(task), reduce_range)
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

    core = openvino.Core()
    source = core.read_model(task.source)
    # Its manual asks for this setting with transformers.
    attends = any(op.get_type_name() == "MVN" for op in source.get_ops())
    samples = calibration_inputs(task)
    quantized = nncf.quantize(
        source,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if attends else None,
    )
    model = core.compile_model(quantized, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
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
    """A peer's score on the first samples, measured once for each of its releases."""
    peer = PEERS[name]

    def measure(path: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            run = peer.quantize(task, Path(folder))
            actual = outputs.runner_outputs(task, run, task.samples[:count])
        path.write_text(json.dumps(asdict(task.score(actual, outputs.float_outputs(task, count)))))

    file = f"accuracy/{task.name}/{name} {peer.release} {count}.json".replace(" ", "_")
    return Score(**json.loads(models.cached(file, measure).read_text()))
