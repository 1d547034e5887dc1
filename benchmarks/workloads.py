"""What is timed. A new model is a function here and an entry in WORKLOADS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models
from benchmarks.programs import Argument, Tensors


@dataclass(frozen=True)
class Workload:
    # The float model, and the flags with which librt converts it.
    source: Path
    flags: tuple[Argument, ...]
    # Each peer's fastest int8 form of the same model, by the peer's name.
    peer_models: dict[str, Path]
    inputs: Tensors


def resnet(name: str) -> Workload:
    samples = models.calibration(models.data_folder())
    return Workload(
        source=models.resnet(name),
        flags=("--quantize", "static", "--calibration", samples),
        peer_models={"ONNX Runtime": models.onnxruntime_int8_resnet(name, samples)},
        inputs={models.RESNET_INPUT: np.load(samples)[models.RESNET_INPUT][:1]},
    )


def minilm(tokens: int) -> Workload:
    words = np.random.default_rng(0).integers(1000, 30000, tokens).tolist()
    return Workload(
        source=models.minilm(),
        flags=models.MINILM_FLAGS,
        peer_models={"ONNX Runtime": models.minilm("onnx/model_quantized.onnx")},
        inputs=models.minilm_inputs(words),
    )


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "resnet18": partial(resnet, "resnet18"),
    "resnet50": partial(resnet, "resnet50"),
    "minilm-16": partial(minilm, 16),
    "minilm-128": partial(minilm, 128),
}
