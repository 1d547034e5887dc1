"""Reads what count_loops.c writes, and finds the function that each block belongs to."""

import bisect
import functools
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.arm import tools

# A runtime's idle threads may execute this share of the instructions.
MOST_ELSEWHERE = 0.01
PAGE_BYTES = 4096


@dataclass(frozen=True)
class Block:
    function: str
    words: tuple[int, ...]


@dataclass(frozen=True)
class Loop:
    iterations: int
    blocks: tuple[Block, ...]

    @functools.cached_property
    def words(self) -> list[int]:
        return [word for block in self.blocks for word in block.words]

    @property
    def instructions(self) -> int:
        """Of all iterations."""
        return self.iterations * len(self.words)


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    file: str


@functools.cache
def symbols(file: str) -> tuple[list[int], list[str]]:
    """The addresses of a file's functions in rising order, and their names."""
    listing = tools.llvm("nm", "--numeric-sort", "--demangle", "--defined-only", file)
    found = re.findall(r"^([0-9a-f]+) [tTwW] ([^$.].*)", listing, re.MULTILINE)
    return [int(address, 16) for address, _ in found], [name for _, name in found]


def short_name(symbol: str) -> str:
    """Without parameters. A lambda that runs in parallel is named after the function around it."""
    noise = r"\(anonymous namespace\)::|\brt::(kernels::)?|\bvoid |Context::parallel_\w+<"
    name = re.sub(noise, "", symbol).split("(")[0]
    return name if name.count("<") == name.count(">") else name.split("<")[0]


def function_at(address: int, mappings: list[Mapping]) -> str:
    """A stripped file's code goes by its page."""
    file = next((each.file for each in mappings if each.start <= address < each.end), "")
    if not Path(file).is_file():
        return "unknown"
    base = next(each.start for each in mappings if each.file == file)
    starts, names = symbols(file)
    if not names:
        return f"{Path(file).name}+{(address - base) // PAGE_BYTES * PAGE_BYTES:#x}"
    # The symbols of a position-independent file count from its base.
    return short_name(names[bisect.bisect(starts, address - (starts[0] < base) * base) - 1])


def parse(trace: str) -> list[Loop]:
    """The loops, from the most instructions to the fewest."""
    records = defaultdict(list)
    for kind, *fields in map(str.split, trace.splitlines()):
        records[kind].append(fields)

    mappings = []
    for addresses, _, _, _, _, *file in records["map"]:
        start, end = addresses.split("-")
        mappings.append(Mapping(int(start, 16), int(end, 16), " ".join(file)))
    blocks = {
        key: Block(function_at(int(address, 16), mappings), tuple(int(word, 16) for word in words))
        for key, address, *words in records["block"]
    }
    loops = [
        Loop(int(count), tuple(map(blocks.__getitem__, keys))) for count, *keys in records["loop"]
    ]

    elsewhere = sum(int(count) for [count] in records["elsewhere"])
    if elsewhere >= MOST_ELSEWHERE * sum(loop.instructions for loop in loops):
        raise RuntimeError("the inference did not run on the main thread, between two markers")
    return sorted(loops, key=lambda loop: (-loop.instructions, loop.words))
