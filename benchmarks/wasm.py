"""Times each kernel set of rt.wasm under wasmtime beside the native build, on one thread.

python -m benchmarks.wasm [--rounds N]    # MobileNet needs RT_TEST_DATA

The programs take turns, and each figure is the fastest run of all rounds.
"""

import argparse
import dataclasses
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import cases, models, programs
from benchmarks.programs import Argument

ROOT = Path(__file__).parent.parent
COMMAND = (sys.executable, ROOT / "toolchains/wasi/run.py", ROOT / "build/wasm/bin/rt.wasm")
NATIVE_FLAGS = ("--isa", "avx2") if platform.machine() == "x86_64" else ()
RUNS = 10


def under_wasmtime(_program: str, *arguments: Argument) -> str:
    return programs.succeeded(programs.capture([*map(str, (*COMMAND, *arguments))])).stdout


def vector_sets(model: Path) -> list[str]:
    """Those that this host runs, as rt lists them when it is asked for another."""
    refusal = programs.capture([*map(str, (*COMMAND, "bench", model, "--isa", "none"))]).stderr
    _, found, names = refusal.strip().partition("choose from: scalar, ")
    if not found:
        raise RuntimeError(f"rt.wasm lists no kernel sets: {refusal}")
    return names.split(", ")


def compare(case: cases.Case, model: Path, rounds: int) -> None:
    inputs = case.inputs_for(model)
    entrants: dict[str, tuple[Callable[..., str], tuple[str, ...]]] = {
        "native": (programs.call, NATIVE_FLAGS),
        **{name: (under_wasmtime, ("--isa", name)) for name in vector_sets(model)},
    }
    best = dict.fromkeys(entrants, float("inf"))
    for _ in range(rounds):
        for name, (call, flags) in entrants.items():
            report = programs.bench(model, inputs, "--runs", RUNS, *flags, call=call)
            best[name] = min(best[name], report["min_ms"])
    for name, time in best.items():
        print(f"| {case.title} | {name} | {time:.2f} | {time / best['native']:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    mobilenet = cases.STANDARD["mobilenet"]()
    if mobilenet is None:
        print("MobileNet v2 is skipped, since it needs RT_TEST_DATA\n")
    short = cases.minilm()
    tokens = models.minilm_inputs([101, *range(2000, 2126), 102])
    long = dataclasses.replace(short, title="MiniLM at 128 tokens", inputs=tokens)

    print("| Model | Kernel set | ms | Times native |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for case in filter(None, (mobilenet, short, long)):
            model = Path(folder) / f"{case.source.stem}.rtm"
            if not model.exists():
                programs.convert(case.source, model, *case.flags)
            compare(case, model, rounds)


if __name__ == "__main__":
    main()
