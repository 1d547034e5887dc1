"""What is timed. A new model is an entry here and a function in entrants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import calibrated, entrants, speech
from benchmarks.accuracy.tasks import Task
from benchmarks.entrants import Entrant
from benchmarks.results import Heading

AGREEMENT = "{:.1%} agree"
TOP_1 = "{:.1%} top-1"
COSINE = "{:.4f} cosine"
DIVERGENCE = "{:.4f} KL"
BOXES = "{:.1%} of boxes"
WORDS = "{:.1%} of words"

# The peers' settings that may be the fastest for each kind of model.
CONVOLUTIONAL = ("ORT-all", "ORT-products", "OpenVINO")
WITH_LAYER_NORMS = (*CONVOLUTIONAL, "OpenVINO-plain")


@dataclass(frozen=True)
class Workload:
    heading: Heading
    # From the folder of test data, if there is one. Gives none if it needs that folder.
    entrants: Callable[[Path | None], list[Entrant]]


def classifier(title: str, name: str, weights: str, settings: Sequence[str]) -> Workload:
    task = partial(calibrated.classifier, name, weights)
    return Workload(Heading(title, AGREEMENT), partial(entrants.calibrated, task, settings))


def detr(side: int) -> Workload:
    field = partial(entrants.calibrated, partial(calibrated.detr, side), WITH_LAYER_NORMS)
    return Workload(Heading(f"DETR ResNet-50 at {side}", BOXES), field)


def untrained(title: str, task: Callable[[int, Path], Task], side: int) -> Workload:
    """On random weights, `auto` would be choosing by errors that no trained model has."""
    field = partial(entrants.calibrated, partial(task, side), CONVOLUTIONAL, static=True)
    return Workload(Heading(f"{title} at {side}", AGREEMENT), field)


WORKLOADS = {
    "resnet18": Workload(
        Heading("ResNet-18", AGREEMENT),
        partial(entrants.resnet, "resnet18"),
    ),
    "resnet50": Workload(
        Heading("ResNet-50", AGREEMENT),
        partial(entrants.resnet, "resnet50"),
    ),
    "mobilenetv3": classifier(
        "MobileNetV3-Large", "mobilenetv3_large_100", "ra_in1k", CONVOLUTIONAL
    ),
    "efficientnet": classifier("EfficientNet-B0", "efficientnet_b0", "ra_in1k", CONVOLUTIONAL),
    "convnext": classifier("ConvNeXt-atto", "convnext_atto", "d2_in1k", WITH_LAYER_NORMS),
    "detr-224": detr(224),
    "detr-384": detr(384),
    "yolo11n": untrained("YOLO11n", calibrated.yolo11n, 640),
    "lraspp": untrained("LR-ASPP", calibrated.lraspp, 512),
    "wav2vec2": Workload(
        Heading("wav2vec2-base, 4 s", WORDS),
        partial(
            entrants.calibrated, calibrated.wav2vec2, ("ORT-products", "ORT-linear", "OpenVINO")
        ),
    ),
    "minilm-16": Workload(Heading("MiniLM, 16 tokens", COSINE), partial(entrants.minilm, 16)),
    "minilm-128": Workload(Heading("MiniLM, 128 tokens", COSINE), partial(entrants.minilm, 128)),
    "minilm-128-calibrated": Workload(
        Heading("MiniLM, 128, calibrated", COSINE), partial(entrants.minilm, 128, with_data=True)
    ),
    "minilm-512-calibrated": Workload(
        Heading("MiniLM, 512, calibrated", COSINE), partial(entrants.minilm, 512, with_data=True)
    ),
    "mobilenet": Workload(Heading("MobileNet v2", TOP_1), entrants.mobilenet),
    "wake-words": Workload(Heading("Wake words", AGREEMENT), entrants.wake_words),
    "keywords": Workload(Heading("Keywords", TOP_1), entrants.keywords),
    "smollm2-prompt": Workload(
        Heading("SmolLM2, prompt", DIVERGENCE), partial(entrants.smollm2, False)
    ),
    "smollm2-token": Workload(
        Heading("SmolLM2, next token", DIVERGENCE), partial(entrants.smollm2, True)
    ),
    **{name: Workload(speech.HEADINGS[name], field) for name, field in speech.FIELDS.items()},
    "resnet18-float": Workload(
        Heading("ResNet-18, float", AGREEMENT),
        partial(entrants.resnet_in_float, "resnet18"),
    ),
    "minilm-16-float": Workload(
        Heading("MiniLM, 16 tokens, float", COSINE),
        partial(entrants.minilm_in_float, 16),
    ),
    "minilm-128-float": Workload(
        Heading("MiniLM, 128 tokens, float", COSINE),
        partial(entrants.minilm_in_float, 128),
    ),
}
