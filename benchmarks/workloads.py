"""What is timed. A new model is an entry here and a function in entrants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import entrants
from benchmarks.entrants import Entrant
from benchmarks.results import Heading

AGREEMENT = "{:.1%} agree"
TOP_1 = "{:.1%} top-1"
COSINE = "{:.4f} cosine"
DIVERGENCE = "{:.4f} KL"


@dataclass(frozen=True)
class Workload:
    heading: Heading
    # From the folder of test data, if there is one. Gives none if the model is in that folder.
    entrants: Callable[[Path | None], list[Entrant]]


WORKLOADS = {
    "resnet18": Workload(
        Heading("ResNet-18", AGREEMENT),
        partial(entrants.resnet, "resnet18"),
    ),
    "resnet50": Workload(
        Heading("ResNet-50", AGREEMENT),
        partial(entrants.resnet, "resnet50"),
    ),
    "minilm-16": Workload(Heading("MiniLM, 16 tokens", COSINE), partial(entrants.minilm, 16)),
    "minilm-128": Workload(Heading("MiniLM, 128 tokens", COSINE), partial(entrants.minilm, 128)),
    "mobilenet": Workload(Heading("MobileNet v2", TOP_1), entrants.mobilenet),
    "wake-words": Workload(Heading("Wake words", AGREEMENT), entrants.wake_words),
    "keywords": Workload(Heading("Keywords", TOP_1), entrants.keywords),
    "smollm2-prompt": Workload(
        Heading("SmolLM2, prompt", DIVERGENCE), partial(entrants.smollm2, False)
    ),
    "smollm2-token": Workload(
        Heading("SmolLM2, next token", DIVERGENCE), partial(entrants.smollm2, True)
    ),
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
