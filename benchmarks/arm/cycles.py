"""Weighs counted loops by llvm-mca's cycles.

It simulates a core's pipeline alone: every load hits the L1 cache, and every branch is predicted.
"""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchmarks.arm import tools
from benchmarks.arm.cores import Core
from benchmarks.arm.traces import Loop

# The hottest loops, up to this share of the instructions, are simulated. The rest get their mean.
SIMULATED_SHARE = 0.995
FEATURES = "-mattr=+v8.2a,+dotprod,+fullfp16,+rcpc,+crypto"
POST_INDEXED = re.compile(r"(, \[\w+\]), \S+$")

# A loop's instructions, in assembly.
Code = Sequence[str]


@dataclass(frozen=True)
class Estimate:
    instructions: Counter[str]
    # Like the instructions, by function.
    cycles: Counter[str]
    # The simulated loops in assembly, each under its counts.
    listing: str


def disassemble(words: Iterable[int]) -> dict[int, str]:
    distinct = sorted(set(words))
    encoded = "\n".join(",".join(map(hex, word.to_bytes(4, "little"))) for word in distinct)
    listing = tools.llvm("mc", "--disassemble", "-triple=aarch64", FEATURES, text=encoded)
    lines = re.findall(r"^\s*([a-z].*?)\s*(?://.*)?$", listing, re.MULTILINE)
    if len(lines) != len(distinct):
        raise RuntimeError(f"a hot loop has an instruction outside {FEATURES}")
    return dict(zip(distinct, lines, strict=True))


def for_simulation(instruction: str, core: Core) -> str:
    """Avoids two costs that llvm-mca has and the core has not."""
    # It charges 100 cycles for a call's unknown work, but here that work follows in the loop.
    if instruction.split()[0] in ("bl", "blr", "ret"):
        return "b #0"
    # Its in-order cores update a post-indexed address only after all earlier results.
    return POST_INDEXED.sub(r"\1", instruction) if core.in_order else instruction


def warm_up_iterations(code: Code) -> int:
    """Enough to fill the pipeline."""
    return 30 if len(code) <= 40 else 6 if len(code) <= 400 else 1


def simulate(loops: Sequence[Code], core: Core, iterations: int) -> list[int]:
    lines = []
    for code in loops:
        lines += ["# LLVM-MCA-BEGIN", *(for_simulation(i, core) for i in code), "# LLVM-MCA-END"]
    flags = ["-mtriple=aarch64", FEATURES, f"-mcpu={core.simulated}", f"-iterations={iterations}"]
    flags += ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=lack-sched"]
    report = tools.llvm("mca", *flags, text="\n".join([*lines, ""]))
    return [int(cycles) for cycles in re.findall(r"Total Cycles:\s*(\d+)", report)]


def steady_cycles(loops: Sequence[Code], core: Core) -> list[float]:
    """For one iteration of each: what a second helping of iterations adds to the warm-up."""
    cycles = [0.0] * len(loops)
    for count in set(map(warm_up_iterations, loops)):
        batch = {i: code for i, code in enumerate(loops) if warm_up_iterations(code) == count}
        once, twice = (simulate(list(batch.values()), core, n) for n in (count, 2 * count))
        for index, first, both in zip(batch, once, twice, strict=True):
            cycles[index] = (both - first) / count
    return cycles


def estimate(loops: Sequence[Loop], core: Core) -> Estimate:
    """The loops come with the most instructions first."""
    covered = list(itertools.accumulate(loop.instructions for loop in loops))
    hot = loops[: bisect.bisect_left(covered, SIMULATED_SHARE * covered[-1]) + 1]
    assembly = disassemble(word for loop in hot for word in loop.words)
    codes = [[assembly[word] for word in loop.words] for loop in hot]

    rates, listing, hot_cycles = [], [], 0.0
    for loop, code, each in zip(hot, codes, steady_cycles(codes, core), strict=True):
        rates.append(each / len(code))
        hot_cycles += each * loop.iterations
        functions = ", ".join(dict.fromkeys(block.function for block in loop.blocks))
        counts = f"{loop.iterations} iterations of {len(code)} instructions and {each:.1f} cycles"
        listing += [f"// {counts}, in {functions}", *code, ""]
    rates += [hot_cycles / covered[len(hot) - 1]] * (len(loops) - len(hot))

    instructions: Counter[str] = Counter()
    cycles: dict[str, float] = {}
    for loop, rate in zip(loops, rates, strict=True):
        for block in loop.blocks:
            count = loop.iterations * len(block.words)
            instructions[block.function] += count
            cycles[block.function] = cycles.get(block.function, 0) + count * rate
    rounded = Counter({function: round(own) for function, own in cycles.items()})
    return Estimate(instructions, rounded, "\n".join(listing))
