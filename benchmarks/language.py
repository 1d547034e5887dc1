"""Times SmolLM2-135M beside llama.cpp, in 8 and in 4 bits, and prints Markdown tables.

The runtimes take turns for several rounds, and a speed is the median of the rounds. With
RT_TEST_DATA set, the table also has each file's mean KL divergence from the float model.
A second table compares the 8-bit files on an answer that quotes its prompt, and on a long context.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import llama_peer, models, programs, smollm
from benchmarks.report import cpu_name, print_markdown
from benchmarks.smollm import GENERATED_TOKENS, LONG_PROMPT_TOKENS, PROMPT_TOKENS

CONTEXT = 2048
LONG_CONTEXT = 4096


@dataclass(frozen=True)
class Entrant:
    file: Path
    # From the file and a thread count to tokens per second, of the prompt and of generation.
    speeds: Callable[[Path, int], tuple[float, float]]
    logits: Callable[[Path, list[int]], NDArray[np.float32]]


def librt_speeds(file: Path, threads: int) -> tuple[float, float]:
    report = smollm.generation_report(file, threads)
    return report["prompt_tokens_per_s"], report["tokens_per_s"]


def entrants(scratch: Path) -> dict[str, Entrant]:
    folder = models.hub_folder(smollm.REPOSITORY)
    timer = partial(llama_peer.tokens_per_second, prompt=PROMPT_TOKENS, generated=GENERATED_TOKENS)
    found = {}
    for bits, kind in ((8, "Q8_0"), (4, "Q4_0")):
        flags = ("--weight-bits", bits, "--context", CONTEXT)
        ours = programs.convert(folder, scratch / f"{bits}.rtm", *flags)
        found[f"librt, {bits} bits"] = Entrant(ours, librt_speeds, smollm.logits)
        theirs = llama_peer.quantized(folder, "smollm2", kind)
        found[f"llama.cpp {kind}"] = Entrant(theirs, timer, llama_peer.logits)
    return found


def compared(name: str, ours: float, theirs: float, digits: int = 1) -> list[str]:
    return [name, f"{ours:.{digits}f}", f"{theirs:.{digits}f}", f"{ours / theirs:.2f}"]


def medians(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """The timers take turns."""
    turns = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(speeds) for speeds in zip(*turns, strict=True)]


def quoting_rows(ours: Path, theirs: Path, threads: int, rounds: int) -> list[list[str]]:
    """llama.cpp writes as many tokens after as long a prompt, without speculative decoding."""
    report = smollm.quoting_report(ours, threads)
    prompt, generated = report["prompt_tokens"], report["generated_tokens"]
    guessing, plain, peer = medians(
        rounds,
        lambda: smollm.quoting_report(ours, threads)["tokens_per_s"],
        lambda: smollm.quoting_report(ours, threads, "--no-prompt-lookup")["tokens_per_s"],
        lambda: llama_peer.tokens_per_second(theirs, threads, prompt, generated)[1],
    )
    name = f"tokens/s, quoting the prompt ({report['guessed_tokens']} of {generated} guessed)"
    return [compared(name, guessing, peer), compared("the same without prompt lookup", plain, peer)]


def context_rows(short: Path, theirs: Path, threads: int, rounds: int) -> list[list[str]]:
    """The cache's size is what a larger context adds to the arena."""
    folder = models.hub_folder(smollm.REPOSITORY)
    ours = programs.convert(folder, short.with_stem("long"), "--context", LONG_CONTEXT)

    def own_speed(prompt: int) -> float:
        return float(smollm.generation_report(ours, threads, prompt=prompt)["tokens_per_s"])

    def peer_speed(prompt: int) -> float:
        return llama_peer.tokens_per_second(theirs, threads, prompt, GENERATED_TOKENS)[1]

    lengths = (1, LONG_PROMPT_TOKENS)
    timers = [partial(speed, prompt) for prompt in lengths for speed in (own_speed, peer_speed)]
    empty, peer_empty, full, peer_full = medians(rounds, *timers)
    small, large = (json.loads(programs.call("rt", "inspect", f, "--json")) for f in (short, ours))
    cache = (large["arena_bytes"] - small["arena_bytes"]) / (LONG_CONTEXT - CONTEXT)
    return [
        compared("tokens/s, with an empty cache", empty, peer_empty),
        compared(f"tokens/s, after {LONG_PROMPT_TOKENS:,} tokens", full, peer_full),
        compared("the second over the first", full / empty, peer_full / peer_empty, 2),
        compared("bytes of cache a token", cache, llama_peer.cache_bytes_per_token(folder), 0),
    ]


def read_bandwidth() -> float:
    """Bytes per second, for one thread that scans an array far larger than the caches."""
    array = np.ones(1 << 27, np.int32)
    start = time.perf_counter()
    array.max()
    return array.nbytes / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.language", description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--windows", type=int, default=smollm.WINDOWS, help="of text to score")
    parser.add_argument("--long-rounds", type=int, default=1, help="for the long context")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        field = entrants(Path(scratch))
        speeds: dict[str, list[tuple[float, float]]] = {name: [] for name in field}
        bandwidths = []
        for _ in range(options.rounds):
            bandwidths.append(read_bandwidth())
            for name, entrant in field.items():
                speeds[name].append(entrant.speeds(entrant.file, options.threads))
        bandwidth = statistics.median(bandwidths)

        data = models.data_folder()
        rows = [["runtime", "MB", "prompt/s", "generated/s", "of bandwidth", "KL divergence"]]
        for name, entrant in field.items():
            size = entrant.file.stat().st_size
            prompt, generated = map(statistics.median, zip(*speeds[name], strict=True))
            row = [name, f"{size / 1e6:.1f}", f"{prompt:.0f}", f"{generated:.1f}"]
            row += [f"{size * generated / bandwidth:.0%}", "-"]
            if data and options.windows:
                logits = partial(entrant.logits, entrant.file)
                row[-1] = f"{smollm.divergence(logits, data, options.windows):.4f}"
            rows.append(row)

        names = ["librt, 8 bits", "llama.cpp Q8_0"]
        ours, theirs = (field[name].file for name in names)
        further = [["", *names, "ratio"]]
        further += quoting_rows(ours, theirs, options.threads, options.rounds)
        further += context_rows(ours, theirs, options.threads, options.long_rounds)

    print(f"\n{cpu_name()}; {llama_peer.version()}; threads: {options.threads}")
    print(f"Speeds are in tokens. One thread reads memory at {bandwidth / 1e9:.1f} GB/s.\n")
    print_markdown(rows)
    print()
    print_markdown(further)


if __name__ == "__main__":
    main()
