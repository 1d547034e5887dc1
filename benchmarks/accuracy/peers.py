"""The peers' quantizers. A new one is a function here and an entry in PEERS."""

import importlib.metadata
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import models
from benchmarks.accuracy import outputs
from benchmarks.accuracy.scores import Outputs, Score
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Tensors
from benchmarks.runtimes import OnnxRuntime, OpenVino, Runtime, import_openvino

# For an older model, ONNX Runtime's quantizer writes a file that it cannot load.
PER_CHANNEL_OPSET = 13
PRODUCTS = ["Conv", "Gemm", "MatMul"]


@dataclass(frozen=True)
class Peer:
    runtime: type[Runtime]
    # Writes the task's model to the path.
    write: Callable[[Task, Path], None]
    suffix: str
    # The package whose version the file belongs to.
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
        run = OnnxRuntime.runner(task.source)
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


def onnxruntime_static(reduce_range: bool, task: Task, target: Path) -> None:
    import onnx

    # By default it quantizes every operator, which leaves a transformer no better than chance.
    nodes = onnx.load(task.source, load_external_data=False).graph.node
    attends = any(node.op_type == "LayerNormalization" for node in nodes)
    with tempfile.TemporaryDirectory() as folder:
        models.onnxruntime_quantize(
            modernized(task.source, Path(folder)),
            target,
            calibration_inputs(task),
            reduce_range=reduce_range,
            op_types_to_quantize=PRODUCTS if attends else None,
        )


def onnxruntime_prepared(operators: list[str] | None, task: Task, target: Path) -> None:
    """Static with 7-bit weights, of those operators or else of all, after the manual's first step.

    That step folds constants, and the batch normalizations that an exporter has left as arithmetic.
    """
    import onnx
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as folder:
        whole, prepared = Path(folder) / "whole.onnx", Path(folder) / "prepared.onnx"
        # It loses track of weights that are in a file of their own.
        onnx.save(onnx.load(task.source), whole)
        quantization.quant_pre_process(whole, prepared, skip_symbolic_shape=True)
        samples = calibration_inputs(task)
        models.onnxruntime_quantize(
            prepared, target, samples, reduce_range=True, op_types_to_quantize=operators
        )


def onnxruntime_dynamic(operators: list[str] | None, task: Task, target: Path) -> None:
    """With 7-bit weights, as its manual advises for CPUs on which 8 bits saturate."""
    import onnx
    from onnxruntime import quantization

    # The quantizer transposes Gemm's weights, and then trips over the shapes noted for them.
    source = onnx.load(task.source)
    del source.graph.value_info[:]
    quantization.quantize_dynamic(
        source, target, op_types_to_quantize=operators, per_channel=True, reduce_range=True
    )


def onnxruntime_fused_float(task: Task, target: Path) -> None:
    """A BERT after ONNX Runtime's optimizer for transformers, which fuses attention."""
    from onnxruntime.transformers import optimizer

    optimizer.optimize_model(str(task.source), "bert", opt_level=0).save_model_to_file(str(target))


def onnxruntime_fused_dynamic(task: Task, target: Path) -> None:
    import onnx
    from onnxruntime import quantization

    quantization.quantize_dynamic(
        model("ORT-fused-float", task),
        target,
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def openvino_source(task: Task, samples: list[Tensors]) -> Any:
    """With static shapes where the samples allow it, since those run faster."""
    shapes = {name: list(tensor.shape) for name, tensor in samples[0].items()}
    fixed = all(list(s[name].shape) == shape for s in samples for name, shape in shapes.items())
    return import_openvino().convert_model(task.source, input=shapes if fixed else None)


def openvino_float(task: Task, target: Path) -> None:
    source = openvino_source(task, calibration_inputs(task))
    import_openvino().save_model(source, target, compress_to_fp16=False)


def openvino_static(plain: bool, task: Task, target: Path) -> None:
    openvino = import_openvino()
    import nncf

    samples = calibration_inputs(task)
    source = openvino_source(task, samples)
    # Its manual asks for this setting with transformers. It leaves more of a model in float.
    attends = any(op.get_type_name() == "MVN" for op in source.get_ops())
    quantized = nncf.quantize(
        source,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER if attends and not plain else None,
    )
    openvino.save_model(quantized, target, compress_to_fp16=False)


def onnxruntime_peer(write: Callable[[Task, Path], None], needs_data: bool = True) -> Peer:
    return Peer(OnnxRuntime, write, ".onnx", "onnxruntime", needs_data)


# These suit any model.
PEERS = {
    "ORT": onnxruntime_peer(partial(onnxruntime_static, False)),
    "ORT-7bit": onnxruntime_peer(partial(onnxruntime_static, True)),
    "ORT-dynamic": onnxruntime_peer(partial(onnxruntime_dynamic, None), needs_data=False),
    "OpenVINO": Peer(OpenVino, partial(openvino_static, False), ".xml", "nncf"),
}
# With those that only the timing asks for.
SETTINGS = PEERS | {
    "ORT-all": onnxruntime_peer(partial(onnxruntime_prepared, None)),
    "ORT-products": onnxruntime_peer(partial(onnxruntime_prepared, PRODUCTS)),
    # Its dynamic convolutions are slower than those in float.
    "ORT-linear": onnxruntime_peer(partial(onnxruntime_dynamic, ["MatMul"]), needs_data=False),
    "ORT-fused": onnxruntime_peer(onnxruntime_fused_dynamic, needs_data=False),
    "ORT-fused-float": onnxruntime_peer(onnxruntime_fused_float, needs_data=False),
    "OpenVINO-plain": Peer(OpenVino, partial(openvino_static, True), ".xml", "nncf"),
    "OpenVINO-float": Peer(OpenVino, openvino_float, ".xml", "openvino"),
}


def model(name: str, task: Task) -> Path:
    """The task's model at one of SETTINGS. It is made once for each release."""
    peer = SETTINGS[name]
    file = f"{task.folder}/{name} {peer.release}{peer.suffix}".replace(" ", "_")
    return models.cached(file, partial(peer.write, task))


def score(name: str, task: Task, count: int) -> Score:
    """A peer's score on the first samples. It runs once for each of its releases."""
    peer = SETTINGS[name]

    def run() -> Outputs:
        runner = peer.runtime.runner(model(name, task))
        return outputs.runner_outputs(task, runner, task.samples[:count])

    actual = outputs.cached(task.folder, f"{name} {peer.release} {count}", run)
    return task.score(actual, outputs.float_outputs(task, count))
