"""What an instruction costs on a Cortex-M4 whose memory has no wait states.

The figures follow the instruction timings in the core's Technical Reference Manual. Where it gives
a range, they take the middle. An instruction that an IT block skips is charged in full.
"""

import re
from dataclasses import dataclass

# What a jump adds, to refill the pipeline: from 1 to 3.
REFILL = 2

CONDITION = "(?:eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
LOAD = "ldr(?:s?[bh])?"
STORE = "str[bh]?"
FLOAT_MULTIPLY_ADD = "vn?ml[as]|vfn?m[as]"
FLOAT_ARITHMETIC = f"vadd|vsub|vn?mul|vdiv|vsqrt|vcvt[rbt]?|{FLOAT_MULTIPLY_ADD}"
TRANSFER_LIST = "v?(?:(?:ld|st)m(?:ia|db)?|push|pop)"
FIXED_CYCLES = {
    "ldrd|strd": 3,
    "ldrex[bh]?|strex[bh]?|tb[bh]|ml[as]": 2,
    "[su]div": 7,
    FLOAT_MULTIPLY_ADD: 3,
    "vdiv|vsqrt": 14,
}


@dataclass(frozen=True)
class Instruction:
    """As objdump prints it with -M reg-names-raw."""

    mnemonic: str
    operands: str

    def is_one_of(self, names: str) -> bool:
        return re.fullmatch(rf"(?:{names}){CONDITION}(?:\..*)?", self.mnemonic) is not None

    @property
    def registers(self) -> list[str]:
        return re.findall(r"\b[rsd]\d+\b", self.operands)

    @property
    def address_registers(self) -> list[str]:
        return re.findall(r"\br\d+\b", self.operands.partition("[")[2])

    @property
    def updates_base(self) -> bool:
        return "]!" in self.operands or "]," in self.operands


def words_in(registers: str) -> int:
    """Of a list such as {r4, r5} or {d8-d15}."""
    return sum(
        (int(last or first) - int(first) + 1) * (2 if kind == "d" else 1)
        for kind, first, last in re.findall(r"([rsd])(\d+)(?:-[rsd](\d+))?", registers)
    )


def follows_load(instruction: Instruction, previous: Instruction) -> bool:
    """Whether its address goes onto the bus while the previous instruction's data arrives."""
    return (
        previous.is_one_of(LOAD)
        and not previous.updates_base
        and previous.registers[0] not in instruction.address_registers
    )


def waits_for_float(instruction: Instruction, previous: Instruction) -> bool:
    if not previous.is_one_of(FLOAT_ARITHMETIC):
        return False
    reads_all = instruction.is_one_of(f"{FLOAT_MULTIPLY_ADD}|vcmpe?|vstr")
    return previous.registers[0] in instruction.registers[0 if reads_all else 1 :]


def issue_cycles(instruction: Instruction, previous: Instruction) -> int:
    if instruction.is_one_of(LOAD):
        return 1 if follows_load(instruction, previous) else 2
    if instruction.is_one_of(STORE):
        # The store buffer hides the second cycle, unless the offset is a register.
        indexed = len(instruction.address_registers) > 1
        return 2 if indexed and not follows_load(instruction, previous) else 1
    if instruction.is_one_of(TRANSFER_LIST):
        return 1 + words_in(instruction.operands.partition("{")[2])
    if instruction.is_one_of("vldr|vstr"):
        return 1 + words_in(instruction.registers[0])
    if instruction.is_one_of("vmov"):
        return 2 if len(instruction.registers) > 2 else 1
    return next((count for names, count in FIXED_CYCLES.items() if instruction.is_one_of(names)), 1)


def cycles(instruction: Instruction, previous: Instruction) -> int:
    """Without what a jump or an unaligned address adds."""
    return issue_cycles(instruction, previous) + waits_for_float(instruction, previous)
