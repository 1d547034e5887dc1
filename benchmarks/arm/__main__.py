"""Estimates cycles on ARM cores for librt, LiteRT and ONNX Runtime, and prints Markdown tables.

QEMU counts the loops of one warm inference on one thread, and llvm-mca simulates them. That leaves
out caches, memory and mispredicted branches. librt's outputs must equal this machine's.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from benchmarks import cases, models, programs
from benchmarks.arm import comparison, cortex_m, cortex_m4, emulator, language
from benchmarks.arm.cores import CORES
from benchmarks.arm.cycles import Estimate
from benchmarks.arm.emulator import Emulator
from benchmarks.cases import Case
from benchmarks.report import print_markdown

MODELS = [*comparison.STANDARD, "smollm2", "cortex-m4", "cortex-m"]


def parse_options() -> tuple[argparse.Namespace, list[Case]]:
    """The options, and the user's own models."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.arm", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, help="by default all, or with a FILE none")
    add("--cores", nargs="+", choices=CORES, default=list(CORES), help="by default all")
    add("--target", action="store_true", help="also convert for each core's own target")
    add("--top", type=int, default=0, metavar="N", help="list the N hottest functions")
    add("--loops", type=Path, metavar="DIR", help="write the hot loops there, with their cycles")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="by default one a CPU")
    built = emulator.ROOT / "build/aarch64/bin"
    add("--bin", type=Path, default=built, metavar="DIR", help="holds rt for AArch64, unstripped")
    cases.add_options(parser)
    options = parser.parse_args()
    own = cases.given(parser, options)
    if options.jobs < 1 or options.top < 0:
        parser.error("--jobs must be at least 1, and --top at least 0")
    if options.rtm and options.target:
        parser.error("--target converts the model, so leave out --rtm")
    needed = [programs.path("convert"), programs.path("rt"), options.bin / "rt"]
    for path in (*needed, emulator.PYTHON, emulator.WHEELS / "requirements.txt"):
        if not path.exists():
            parser.error(f"{path} is missing; run `make bench-arm`")
    options.models = options.models or ([] if own else MODELS)
    return options, own


def show_details(title: str, estimate: Estimate, options: argparse.Namespace) -> None:
    if options.top:
        print(f"\n{title}:\n")
        print_markdown(comparison.profile(estimate, options.top))
    if options.loops:
        options.loops.mkdir(parents=True, exist_ok=True)
        name = "-".join(re.findall(r"\w+", title.lower()))
        (options.loops / f"{name}.s").write_text(estimate.listing)


def skip(name: str) -> None:
    print(f"Skipping {name}, which needs RT_TEST_DATA", file=sys.stderr)


def standard_cases(names: list[str]) -> Iterator[Case]:
    for name, make in comparison.STANDARD.items():
        if name not in names:
            continue
        if case := make():
            yield case
        else:
            skip(name)


def show_comparisons(
    chosen: list[Case], options: argparse.Namespace, scratch: Path, pool: Executor
) -> None:
    emulators = [Emulator(CORES[name], options.bin, scratch) for name in options.cores]
    results = [(case, comparison.compare(case, emulators, options.target, pool)) for case in chosen]
    for case, comparisons in results:
        for each in comparisons:
            names = ("peer", "librt", f"librt for {each.core.target}")
            for name, estimate in zip(names, [each.peer, *each.ours], strict=False):
                show_details(f"{case.title}, {each.core.title}, {name}", estimate, options)

    releases = " and ".join(dict.fromkeys(emulator.peer_release(c.peer_file) for c in chosen))
    brackets = " In brackets, with the core's own --target." if options.target else ""
    ratios, millions = comparison.tables(results)
    print("\nAn estimate, not a measurement: the peer's cycles over librt's, on one thread.")
    print(f"Above 1, librt is faster.{brackets} Beside {releases}.\n")
    print_markdown(ratios)
    print("\nMillions of estimated cycles, librt's / the peer's:\n")
    print_markdown(millions)


def show_language(options: argparse.Namespace, scratch: Path, pool: Executor) -> None:
    core = CORES[language.CORE]
    decoders = language.estimate(Emulator(core, options.bin, scratch), pool)
    for decoder in decoders:
        show_details(f"SmolLM2, {decoder.bits} bits, prompt", decoder.prompt, options)
        show_details(f"SmolLM2, {decoder.bits} bits, token", decoder.token, options)
    print(f"\nEstimated on the {core.title}, whose peak is {language.PEAK} multiply-adds a cycle,")
    print(f"for a prompt of {language.PROMPT_TOKENS} tokens and for one generated token:\n")
    print_markdown(language.table(decoders))


def main() -> None:
    options, own = parse_options()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        if chosen := [*standard_cases(options.models), *own]:
            show_comparisons(chosen, options, Path(scratch), pool)
        if "smollm2" in options.models:
            show_language(options, Path(scratch), pool)
    for name, table in (("cortex-m4", cortex_m4.table), ("cortex-m", cortex_m.table)):
        if name not in options.models:
            continue
        if data := models.data_folder():
            print(f"\n{table(data)}")
        else:
            skip(name)


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, OSError) as error:
        sys.exit(f"error: {error}")
