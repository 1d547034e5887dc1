"""What is timed, and librt's targets. A new model is an entry here and a function in entrants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import entrants
from benchmarks.entrants import Entrant
from benchmarks.results import Heading, Target
from benchmarks.runtimes import LiteRt, OpenVino

AGREEMENT = "{:.1%} agree"
TOP_1 = "{:.1%} top-1"
COSINE = "{:.4f} cosine"
DIVERGENCE = "{:.4f} KL"

TEXT = (Target(least=1.5, aim=2),)
TINY = (Target(least=1.3, aim=2),)
FLOAT = (Target(least=0.9, aim=1.2),)
MOBILENET = (Target(least=1.4, peer=LiteRt.name), Target(aim=1, peer=OpenVino.name))


@dataclass(frozen=True)
class Workload:
    heading: Heading
    # From the folder of test data, if there is one. Gives none if the model is in that folder.
    entrants: Callable[[Path | None], list[Entrant]]


WORKLOADS = {
    "resnet18": Workload(
        Heading("ResNet-18", AGREEMENT, (Target(least=1.3, aim=2),)),
        partial(entrants.resnet, "resnet18"),
    ),
    "resnet50": Workload(
        Heading("ResNet-50", AGREEMENT, (Target(least=1.2, aim=1.6),)),
        partial(entrants.resnet, "resnet50"),
    ),
    "minilm-16": Workload(Heading("MiniLM, 16 tokens", COSINE, TEXT), partial(entrants.minilm, 16)),
    "minilm-128": Workload(
        Heading("MiniLM, 128 tokens", COSINE, TEXT), partial(entrants.minilm, 128)
    ),
    "mobilenet": Workload(Heading("MobileNet v2", TOP_1, MOBILENET), entrants.mobilenet),
    "wake-words": Workload(Heading("Wake words", AGREEMENT, TINY), entrants.wake_words),
    "keywords": Workload(Heading("Keywords", TOP_1, TINY), entrants.keywords),
    "smollm2-prompt": Workload(
        Heading("SmolLM2, prompt", DIVERGENCE), partial(entrants.smollm2, False)
    ),
    "smollm2-token": Workload(
        Heading("SmolLM2, next token", DIVERGENCE), partial(entrants.smollm2, True)
    ),
    "resnet18-float": Workload(
        Heading("ResNet-18, float", AGREEMENT, FLOAT, int8=False),
        partial(entrants.resnet_in_float, "resnet18"),
    ),
    "minilm-16-float": Workload(
        Heading("MiniLM, 16 tokens, float", COSINE, FLOAT, int8=False),
        partial(entrants.minilm_in_float, 16),
    ),
    "minilm-128-float": Workload(
        Heading("MiniLM, 128 tokens, float", COSINE, FLOAT, int8=False),
        partial(entrants.minilm_in_float, 128),
    ),
}
