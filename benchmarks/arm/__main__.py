"""Prints llvm-mca's estimate of each ARM GEMM inner loop, and fails if one spills a register.

The loops come from the objects that the presets aarch64 and armv7 have built.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.arm.loops import Loop, inner_loops
from benchmarks.report import print_markdown

BUILD = Path(__file__).parents[2] / "build"
LLVM = os.environ.get("RT_CLANG_VERSION", "22")
ITERATIONS = 200
TRIPLES = {"aarch64": "aarch64", "armv7": "thumbv8a-none-eabihf"}
KERNELS = {
    "Widening<2": "int8, headroom 0 to 8",
    "Widening<4": "int8, headroom 16",
    "Dots": "int8",
    "Matrices": "int8",
}


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class KernelSet:
    preset: str
    name: str
    cpus: tuple[str, ...]


SETS = (
    KernelSet("aarch64", "neon", ("cortex-a53", "cortex-a57", "neoverse-n1")),
    KernelSet("aarch64", "dotprod", ("neoverse-n1",)),
    KernelSet("aarch64", "i8mm", ("neoverse-n2", "neoverse-v2")),
    # LLVM has no model of the Cortex-A7, nor of the Cortex-A53 in 32-bit code.
    KernelSet("armv7", "neon", ("cortex-a57",)),
)


def run_llvm(tool: str, *arguments: str, text: str = "") -> str:
    command = [f"llvm-{tool}-{LLVM}", *arguments]
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise BenchError(f"{command[0]} is missing: install llvm-{LLVM}") from None
    if done.returncode != 0:
        raise BenchError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def loops_in(kernels: KernelSet, source: str) -> list[Loop]:
    folder = BUILD / kernels.preset / "kernels/CMakeFiles" / f"rt_kernels_{kernels.name}.dir"
    path = folder / f"{source}.o"
    if not path.exists():
        raise BenchError(f"{path} is missing: run make bench-arm")
    loops = list(inner_loops(run_llvm("objdump", "-dC", "--no-show-raw-insn", str(path))))
    if not loops:
        raise BenchError(f"found no inner loop in {path}")
    return loops


def named_loops(kernels: KernelSet) -> Iterator[tuple[str, int, float, Loop]]:
    """Each loop after its kernel, its rows and the share of its products that belong to those."""
    for loop in loops_in(kernels, "arm/integer_gemm.cpp"):
        strip = re.search(r"run_strip<.*::(\w+(?:<\d)?)\D*, (\d+)\w*, (true|false)>", loop.function)
        if not strip:
            raise BenchError(f"an inner loop lies outside run_strip, in {loop.function}")
        rows = int(strip[2])
        yield KERNELS[strip[1]], rows, rows / (rows + (strip[3] == "true")), loop
    if kernels.name == "neon":
        columns = 16 if kernels.preset == "aarch64" else 8
        for loop in loops_in(kernels, "generic/float_products.cpp"):
            if "depthwise" not in loop.function:
                yield "float", loop.multiply_adds // columns, 1, loop


def simulate(kernels: KernelSet, cpu: str, instructions: list[str], figure: str) -> float:
    report = run_llvm(
        "mca",
        f"-mtriple={TRIPLES[kernels.preset]}",
        f"-mcpu={cpu}",
        f"-iterations={ITERATIONS}",
        "-instruction-info=false",
        "-resource-pressure=false",
        text="\n".join(["top:", *instructions, ""]),
    )
    return float(report.split(f"{figure}:")[1].split()[0])


def main() -> None:
    print("Multiply-adds per cycle, estimated by llvm-mca with all data in the L1 cache.\n")
    table = [["set", "kernel", "rows", "model", "estimate", "bound", "share"]]
    spills = []
    for kernels in SETS:
        name = f"{kernels.preset} {kernels.name}"
        loops = sorted(named_loops(kernels), key=lambda entry: (entry[0], -entry[1]))
        for kernel, rows, useful, loop in loops:
            spills += [f"{name}, {kernel}, {rows} rows: {spill}" for spill in loop.spills]
            for cpu in kernels.cpus if rows else ():
                cycles = simulate(kernels, cpu, loop.instructions, "Total Cycles") / ITERATIONS
                least = simulate(kernels, cpu, loop.arithmetic, "Block RThroughput")
                work = loop.multiply_adds * useful
                figures = [f"{work / cycles:.1f}", f"{work / least:.1f}", f"{least / cycles:.0%}"]
                table.append([name, kernel, str(rows), cpu, *figures])
    print_markdown(table)
    if spills:
        raise BenchError("inner loops spill registers:\n  " + "\n  ".join(spills))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"error: {error}")
