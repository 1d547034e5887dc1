"""SmolLM2, and how far a quantized form of it is from the float model in transformers."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import models, programs

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW_TOKENS = 512
WINDOWS = 3
PROMPT_TOKENS = 256
GENERATED_TOKENS = 64
LONG_PROMPT_TOKENS = 3500
# The model answers this with the passage, more or less unchanged.
QUOTING_PROMPT = """Repeat the following text, and correct its spelling.

The harbour at Kelmouth dries out twice a day, so the fishing boats leave just before high water \
and come back on the next tide. In 1894 the town built a stone pier, which gave shelter from the \
western gales but also traped sand behind it. Since then a small dredger has cleared the channel \
every spring. The harbour master keeps a table of depths beside the fuel pump, and visitors are \
asked to read it befor they anchor. Most of the catch is crab and lobster, which goes by lorry to \
the city on the same evening. In summer a ferry runs to the island, where a colony of grey seals \
lies on the rocks below the old lighthouse."""

Logits = NDArray[np.float32]


def generation_report(
    model: Path, threads: int, generated: int = GENERATED_TOKENS, prompt: int = PROMPT_TOKENS
) -> Any:
    """librt's, a token at a time. Prompt lookup would guess all of so dull a text."""
    flags = ("--max-tokens", generated, "--ignore-eos", "--no-prompt-lookup", "--threads", threads)
    text = " the" * prompt
    report = json.loads(programs.call("rt", "generate", model, "--prompt", text, "--json", *flags))
    assert report["prompt_tokens"] == prompt
    return report


def quoting_report(model: Path, threads: int, *flags: str) -> Any:
    """librt's, for the answer to QUOTING_PROMPT."""
    chat = ("--chat", "--prompt", QUOTING_PROMPT, "--threads", threads, "--json")
    return json.loads(programs.call("rt", "generate", model, *chat, *flags))


def log_softmax(values: Logits) -> Logits:
    shifted = values - values.max(-1, keepdims=True)
    result: Logits = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return result


@functools.cache
def references(data: Path, count: int) -> list[tuple[list[int], Logits]]:
    """Windows that are spread evenly over WikiText-2, and their log-probabilities in float."""
    import torch
    import transformers

    folder = models.hub_folder(REPOSITORY)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    text = (data / "text/wikitext2-test.txt").read_text(encoding="utf-8")
    starts = [len(text) * i // count for i in range(count)]
    pieces = [text[start : start + 10 * WINDOW_TOKENS] for start in starts]
    windows = [tokenizer.encode(piece)[:WINDOW_TOKENS] for piece in pieces]
    with torch.no_grad():
        return [(ids, log_softmax(model(torch.tensor([ids])).logits[0].numpy())) for ids in windows]


def logits(model: Path, ids: list[int]) -> Logits:
    """librt's, as [T, V]."""
    [output] = programs.run(model, {"input_ids": np.array([ids])}, "--threads", 2)
    return np.asarray(output[0], np.float32)


def divergence(logits_of: Callable[[list[int]], Logits], data: Path, windows: int) -> float:
    """The mean KL divergence of a token's distribution from the float model's."""
    each = [
        (np.exp(expected) * (expected - log_softmax(logits_of(ids)))).sum(-1).mean()
        for ids, expected in references(data, windows)
    ]
    return float(np.mean(each))
