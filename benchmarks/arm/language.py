"""SmolLM2 on a Cortex-A76, where the yardstick is the core's own peak."""

import sys
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from benchmarks import entrants, models, programs, smollm
from benchmarks.arm.comparison import Table, estimate_librt
from benchmarks.arm.cycles import Estimate
from benchmarks.arm.emulator import Emulator

CORE = "a76"
# Two sdot instructions in a cycle, of 16 multiply-adds each.
PEAK = 32
PROMPT_TOKENS = 32
BITS = (8, 4)


@dataclass(frozen=True)
class Decoder:
    bits: int
    # Those that each token is multiplied by.
    weights: int
    # With the logits of every token.
    prompt: Estimate
    # With an empty KV cache.
    token: Estimate


def estimate(emulator: Emulator, pool: Executor) -> list[Decoder]:
    print("Converting and tracing SmolLM2", file=sys.stderr)
    folder = models.hub_folder(smollm.REPOSITORY)
    files = {n: entrants.converted(f"smollm2-{n}", folder, "--weight-bits", n) for n in BITS}

    def at(bits: int) -> Decoder:
        description = programs.inspect(files[bits])
        products = [op for op in description["operators"] if op["precision"] == "int8"]
        most_tokens = description["inputs"][0]["shape"][1]
        weights = sum(op["multiply_adds"] for op in products) // most_tokens
        prompt, token = (
            estimate_librt(emulator, files[bits], {"input_ids": 1000 + np.arange(length)[None]})
            for length in (PROMPT_TOKENS, 1)
        )
        return Decoder(bits, weights, prompt, token)

    return list(pool.map(at, BITS))


def table(decoders: list[Decoder]) -> Table:
    rows = [["SmolLM2-135M", "Prompt: share of the sdot peak", "Token: instructions for a weight"]]
    for decoder in decoders:
        share = PROMPT_TOKENS * decoder.weights / PEAK / decoder.prompt.cycles.total()
        per_weight = decoder.token.instructions.total() / decoder.weights
        rows.append([f"{decoder.bits} bits", f"{share:.1%}", f"{per_weight:.3f}"])
    return rows
