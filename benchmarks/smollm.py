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

Logits = NDArray[np.float32]


def generation_report(model: Path, threads: int, generated: int = GENERATED_TOKENS) -> Any:
    """librt's, after a prompt of PROMPT_TOKENS."""
    flags = ("--max-tokens", generated, "--ignore-eos", "--threads", threads, "--json")
    prompt = " the" * PROMPT_TOKENS
    report = json.loads(programs.call("rt", "generate", model, "--prompt", prompt, *flags))
    assert report["prompt_tokens"] == PROMPT_TOKENS
    return report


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
