"""Estimates the cycles of one inference on a Cortex-M4.

It weighs each instruction that cortex_m.py counts as cortex_m4_timing.py says. For one model's
hottest functions:

    python -m benchmarks.arm.cortex_m4 model.rtm
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.arm import cortex_m
from benchmarks.arm.cortex_m4_timing import REFILL, Instruction, cycles

CORE = "cortex-m4"


def weigh(found: cortex_m.Measurement) -> Counter[str]:
    """The cycles of each function."""
    functions: Counter[str] = Counter()
    for block in found.blocks:
        functions[block.lines[0].function] += REFILL * block.jumps + block.unaligned
        previous = Instruction("nop", "")
        for line in block.lines:
            functions[line.function] += block.runs * cycles(line.instruction, previous)
            previous = line.instruction
    return functions


def table(data: Path) -> str:
    """The four models of MLPerf Tiny, from the folder of test data, in Markdown."""
    rows = ["| Model | M cycles on a Cortex-M4, estimated |", "|---|--:|"]
    for name, model in cortex_m.tiny_models(data):
        rows.append(f"| {name} | {weigh(cortex_m.measure(CORE, model)).total() / 1e6:.2f} |")
    return "\n".join(rows)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = cortex_m.measure(CORE, Path(sys.argv[1]))
    functions = weigh(found)
    print(f"{functions.total():,} cycles (estimated) for {found.instructions:,} instructions")
    cortex_m.show(found, functions)


if __name__ == "__main__":
    main()
