"""Times SmolLM2-135M beside llama.cpp, in 8 and in 4 bits, and prints a Markdown table.

The runtimes take turns for several rounds, and a speed is the median of the rounds. With
RT_TEST_DATA set, the table also has each file's mean KL divergence from the float model.
"""

import argparse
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
from benchmarks.smollm import GENERATED_TOKENS, PROMPT_TOKENS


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
        ours = programs.convert(folder, scratch / f"{bits}.rtm", "--weight-bits", bits)
        found[f"librt, {bits} bits"] = Entrant(ours, librt_speeds, smollm.logits)
        theirs = llama_peer.quantized(folder, "smollm2", kind)
        found[f"llama.cpp {kind}"] = Entrant(theirs, timer, llama_peer.logits)
    return found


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

    print(f"\n{cpu_name()}; {llama_peer.version()}; threads: {options.threads}")
    print(f"Speeds are in tokens. One thread reads memory at {bandwidth / 1e9:.1f} GB/s.\n")
    print_markdown(rows)


if __name__ == "__main__":
    main()
