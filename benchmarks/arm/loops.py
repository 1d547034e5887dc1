"""Finds the inner loops of a compiled object in its disassembly."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# The multiply-adds of one instruction on whole vectors, by mnemonic.
MULTIPLY_ADDS = {
    r"sm(ull|lal|lsl)2?|vm(ull|lal|lsl)\.s8": 8,
    r"sdot|sudot": 16,
    r"usmmla": 32,
    r"fmla|vfma\.f32": 4,
}
WIDENING_ADD = r"sadalp|vpadal\.s16"
BRANCH = re.compile(r"(?:b|b\.?(?:ne|eq|hi|hs|lo|ls|g[et]|l[et])|cbn?z)(?:\.w)?\s.*?0x([0-9a-f]+)")


def multiply_adds(instruction: str) -> int:
    mnemonic = instruction.split()[0]
    return sum(count for name, count in MULTIPLY_ADDS.items() if re.fullmatch(name, mnemonic))


@dataclass(frozen=True)
class Loop:
    function: str
    instructions: list[str]

    @property
    def multiply_adds(self) -> int:
        return sum(map(multiply_adds, self.instructions))

    @property
    def arithmetic(self) -> list[str]:
        """What no schedule can do without: the multiplications, and the widening of their sums."""
        return [i for i in self.instructions if multiply_adds(i) or re.match(WIDENING_ADD, i)]

    @property
    def spills(self) -> list[str]:
        return [i for i in self.instructions if re.search(r"\bsp\b|^v?(push|pop)", i)]


def functions(disassembly: str) -> dict[str, dict[int, str]]:
    """The instructions of each function by address, from the output of llvm-objdump."""
    found: dict[str, dict[int, str]] = {}
    code: dict[int, str] = {}
    for line in disassembly.splitlines():
        if start := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            code = found.setdefault(start[1], {})
        elif instruction := re.match(r"\s+([0-9a-f]+):\s+(\S.*?)\s*(?:$|//|@|<)", line):
            code[int(instruction[1], 16)] = instruction[2]
    return found


def inner_loops(disassembly: str) -> Iterator[Loop]:
    """The loops that multiply and have no branch inside. Each goes back to the label `top`."""
    for function, code in functions(disassembly).items():
        for end, last in code.items():
            branch = BRANCH.fullmatch(last)
            if not branch:
                continue
            body = [text for at, text in code.items() if int(branch[1], 16) <= at < end]
            if any(map(multiply_adds, body)) and not any(map(BRANCH.fullmatch, body)):
                yield Loop(function, [*body, last.replace(f"0x{branch[1]}", "top")])
