"""Estimates the cycles of one inference on a Cortex-M4, and measures its flash and memory.

It builds the example firmware, counts its instructions under QEMU, and weighs each as
cortex_m4_timing.py says. For one model's hottest functions:

    python -m benchmarks.arm.cortex_m4 model.rtm
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import programs
from benchmarks.arm.cortex_m4_timing import REFILL, Instruction, cycles

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/cortex-m4-estimate"
QEMU = [
    *("qemu-system-arm", "-machine", "mps2-an386", "-semihosting"),
    *("-display", "none", "-monitor", "none", "-serial", "none"),
]
# The function of examples/firmware/main.cpp that is counted.
INFERENCE = "(anonymous namespace)::infer("
MODELS = {
    "Keywords": "kws_ref_model.tflite",
    "Wake words": "vww_96_int8.tflite",
    "Images (ResNet-8)": "pretrainedResnet_quant.tflite",
    "Anomalies": "ad01_int8.tflite",
}


@dataclass(frozen=True)
class Estimate:
    cycles: int
    instructions: int
    # Without the model and its input.
    flash_bytes: int
    # All static memory, which is the session's but for a few bytes. The stack comes on top.
    memory_bytes: int
    # The cycles of each function, from the hottest down.
    functions: Mapping[str, int]


@dataclass(frozen=True)
class Line:
    """Of a disassembly."""

    function: str
    instruction: Instruction
    size: int


def call(*command: programs.Argument) -> str:
    result = programs.capture(list(map(str, command)))
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build(model: Path, inputs: Path) -> Path:
    """The firmware runs twice, because only a session's first run checks the shapes."""
    variables = {"MODEL": model, "INPUT": inputs, "RUNS": 2}
    settings = [f"-DRT_FIRMWARE_{name}={value}" for name, value in variables.items()]
    call("cmake", "-S", ROOT, "--preset", "cortex-m4", "-B", BUILD, *settings)
    call("cmake", "--build", BUILD, "--target", "firmware")
    return BUILD / "bin/firmware"


def disassemble(firmware: Path) -> dict[int, Line]:
    lines = {}
    function = ""
    for text in call("arm-none-eabi-objdump", "-dC", "-Mreg-names-raw", firmware).splitlines():
        if found := re.fullmatch(r"[0-9a-f]+ <(.*)>:", text):
            function = found[1]
        elif found := re.match(r" *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)\t?([^@;<]*)", text):
            size = len(found[2].replace(" ", "")) // 2
            lines[int(found[1], 16)] = Line(function, Instruction(found[3], found[4]), size)
    return lines


def trace(firmware: Path, function: int, folder: Path) -> tuple[str, str]:
    """What the firmware prints, and what count_blocks.c writes."""
    plugin, counts = folder / "count_blocks.so", folder / "counts.txt"
    call("cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("count_blocks.c"), "-o", plugin)
    options = f"{plugin},function={function},out={counts}"
    return call(*QEMU, "-plugin", options, "-kernel", firmware), counts.read_text()


def weigh(lines: Mapping[int, Line], counts: str) -> tuple[int, Counter[str]]:
    """The number of instructions, and the cycles of each function."""
    instructions = 0
    functions: Counter[str] = Counter()
    for block in counts.splitlines():
        address, end, runs, jumps, unaligned = map(int, block.split())
        functions[lines[address].function] += REFILL * jumps + unaligned
        previous = Instruction("nop", "")
        while address < end:
            line = lines[address]
            instructions += runs
            functions[line.function] += runs * cycles(line.instruction, previous)
            previous = line.instruction
            address += line.size
    return instructions, functions


def random_inputs(model: Path) -> programs.Tensors:
    """Any bytes, or values from 0 to 1. They have next to no effect on the cycles."""
    random = np.random.default_rng(0)
    inputs = {}
    for port in programs.inspect(model)["inputs"]:
        values = random.random(port["shape"])
        if port["dtype"] in ("int8", "uint8"):
            values = (256 * values).astype(np.uint8)
        inputs[port["name"]] = values.astype(port["dtype"])
    return inputs


def estimate(model: Path) -> Estimate:
    """Takes an .rtm file. Fails unless the firmware gives the bytes that `rt run` gives."""
    inputs = random_inputs(model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "input.bin"
        input_bytes = file.write_bytes(b"".join(x.tobytes() for x in inputs.values()))
        firmware = build(model.resolve(), file)
        lines = disassemble(firmware)
        entry = min(at for at, line in lines.items() if line.function.startswith(INFERENCE))
        printed, counts = trace(firmware, entry, folder)

    outputs = [line.rpartition(": ")[2] for line in printed.splitlines()]
    if outputs != [y.tobytes().hex() for y in programs.run(model, inputs)]:
        raise RuntimeError(f"the firmware and the desktop give different outputs for {model}")
    instructions, functions = weigh(lines, counts)
    code, data, zeros = map(int, call("arm-none-eabi-size", firmware).splitlines()[1].split()[:3])
    return Estimate(
        cycles=functions.total(),
        instructions=instructions,
        flash_bytes=code + data - model.stat().st_size - input_bytes,
        memory_bytes=data + zeros,
        functions=dict(functions.most_common()),
    )


def table(data: Path) -> str:
    """The four models of MLPerf Tiny, from the folder of test data, in Markdown."""
    rows = [
        "| Model | M cycles, estimated | M instructions | Flash, bytes | Session memory, bytes |",
        "|---|--:|--:|--:|--:|",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, file in MODELS.items():
            model = programs.convert(data / "tiny" / file, Path(folder, file).with_suffix(".rtm"))
            found = estimate(model)
            rows.append(
                f"| {name} | {found.cycles / 1e6:.2f} | {found.instructions / 1e6:.2f} "
                f"| {found.flash_bytes:,} | {found.memory_bytes:,} |"
            )
    return "\n".join(rows)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = estimate(Path(sys.argv[1]))
    print(f"{found.cycles:,} cycles (estimated) for {found.instructions:,} instructions")
    print(f"{found.flash_bytes:,} bytes of flash, {found.memory_bytes:,} of session memory")
    for function, count in list(found.functions.items())[:15]:
        print(f"{count:12,} {count / found.cycles:6.1%}  {function[:100]}")


if __name__ == "__main__":
    main()
