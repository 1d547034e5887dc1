"""Counts the instructions of one inference on a Cortex-M, and measures its flash and memory.

It builds the example firmware and runs it under QEMU. For one model's hottest functions:

    python -m benchmarks.arm.cortex_m cortex-m55 model.rtm
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import programs
from benchmarks.arm.cortex_m4_timing import Instruction

ROOT = Path(__file__).parents[2]
# The function of examples/firmware/main.cpp that is counted.
INFERENCE = "(anonymous namespace)::infer("
MODELS = {
    "Keywords": "kws_ref_model.tflite",
    "Wake words": "vww_96_int8.tflite",
    "Images (ResNet-8)": "pretrainedResnet_quant.tflite",
    "Anomalies": "ad01_int8.tflite",
}
# The presets.
CORES = ("cortex-m0plus", "cortex-m4", "cortex-m7", "cortex-m33", "cortex-m55")


@dataclass(frozen=True)
class Line:
    """Of a disassembly."""

    function: str
    instruction: Instruction
    size: int


@dataclass(frozen=True)
class Block:
    """Instructions that run one after another, with the counts of count_blocks.c."""

    lines: list[Line]
    runs: int
    jumps: int
    unaligned: int


@dataclass(frozen=True)
class Measurement:
    blocks: list[Block]
    # Without the model and its input.
    flash_bytes: int
    # All static memory, which is the session's but for a few bytes. The stack comes on top.
    memory_bytes: int

    @property
    def instructions(self) -> int:
        return sum(block.runs * len(block.lines) for block in self.blocks)


def call(*command: programs.Argument) -> str:
    result = programs.capture(list(map(str, command)))
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def qemu(core: str) -> list[str]:
    """The command that takes a program for the core, with the machine of its toolchain file."""
    toolchain = (ROOT / "toolchains" / f"{core}.cmake").read_text()
    [machine] = re.findall(r"set\(core_machine ([^)]*)\)", toolchain)
    quiet = ("-display", "none", "-monitor", "none", "-serial", "none")
    return ["qemu-system-arm", "-machine", *machine.split(), *quiet, "-semihosting", "-kernel"]


def build(core: str, target: str, **variables: object) -> Path:
    """In a folder of its own, which leaves the preset's settings as they were."""
    folder = ROOT / "build" / f"{core}-estimate"
    settings = [f"-D{name}={value}" for name, value in variables.items()]
    call("cmake", "-S", ROOT, "--preset", core, "-B", folder, *settings)
    call("cmake", "--build", folder, "--target", target)
    return folder / "bin" / target


def disassemble(firmware: Path) -> dict[int, Line]:
    lines = {}
    function = ""
    for text in call("arm-none-eabi-objdump", "-dC", "-Mreg-names-raw", firmware).splitlines():
        if found := re.fullmatch(r"[0-9a-f]+ <(.*)>:", text):
            function = found[1]
        elif found := re.match(r" *([0-9a-f]+):\t([0-9a-f ]+)\t(\S*)\t?([^@;<]*)", text):
            size = len(found[2].replace(" ", "")) // 2
            lines[int(found[1], 16)] = Line(function, Instruction(found[3], found[4]), size)
    return lines


def trace(core: str, firmware: Path, function: int, folder: Path) -> tuple[str, str]:
    """What the firmware prints, and what count_blocks.c writes."""
    plugin, counts = folder / "count_blocks.so", folder / "counts.txt"
    call("cc", "-O2", "-shared", "-fPIC", Path(__file__).with_name("count_blocks.c"), "-o", plugin)
    options = f"{plugin},function={function},out={counts}"
    return call(*qemu(core), firmware, "-plugin", options), counts.read_text()


def blocks_of(lines: Mapping[int, Line], counts: str) -> Iterator[Block]:
    for text in counts.splitlines():
        address, end, runs, jumps, unaligned = map(int, text.split())
        block = Block([], runs, jumps, unaligned)
        while address < end:
            block.lines.append(lines[address])
            address += lines[address].size
        yield block


def random_inputs(model: Path) -> programs.Tensors:
    """Any bytes, or values from 0 to 1. With an FPU, they have next to no effect on the counts."""
    random = np.random.default_rng(0)
    inputs = {}
    for port in programs.inspect(model)["inputs"]:
        values = random.random(port["shape"])
        if port["dtype"] in ("int8", "uint8"):
            values = (256 * values).astype(np.uint8)
        inputs[port["name"]] = values.astype(port["dtype"])
    return inputs


def measure(core: str, model: Path) -> Measurement:
    """Takes an .rtm file. Fails unless the firmware gives the bytes that `rt run` gives."""
    inputs = random_inputs(model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "input.bin"
        input_bytes = file.write_bytes(b"".join(x.tobytes() for x in inputs.values()))
        # It runs twice, because only a session's first run checks the shapes.
        settings = {"MODEL": model.resolve(), "INPUT": file, "RUNS": 2}
        firmware = build(core, "firmware", **{f"RT_FIRMWARE_{k}": v for k, v in settings.items()})
        lines = disassemble(firmware)
        entry = min(at for at, line in lines.items() if line.function.startswith(INFERENCE))
        printed, counts = trace(core, firmware, entry, folder)

    outputs = [line.rpartition(": ")[2] for line in printed.splitlines()]
    if outputs != [y.tobytes().hex() for y in programs.run(model, inputs)]:
        raise RuntimeError(f"{core} and the desktop give different outputs for {model}")
    code, data, zeros = map(int, call("arm-none-eabi-size", firmware).splitlines()[1].split()[:3])
    flash_bytes = code + data - model.stat().st_size - input_bytes
    return Measurement(list(blocks_of(lines, counts)), flash_bytes, data + zeros)


def tiny_models(data: Path) -> Iterator[tuple[str, Path]]:
    """The four models of MLPerf Tiny, converted from the folder of test data."""
    with tempfile.TemporaryDirectory() as folder:
        for name, file in MODELS.items():
            converted = Path(folder, file).with_suffix(".rtm")
            yield name, programs.convert(data / "tiny" / file, converted)


def table(data: Path) -> str:
    """Every core on those models, in Markdown."""
    rows = [
        "| Model | Preset | M instructions | Flash, bytes | Session memory, bytes |",
        "|---|---|--:|--:|--:|",
    ]
    for name, model in tiny_models(data):
        for core in CORES:
            found = measure(core, model)
            rows.append(
                f"| {name if core == CORES[0] else ''} | `{core}` | {found.instructions / 1e6:.2f} "
                f"| {found.flash_bytes:,} | {found.memory_bytes:,} |"
            )
    return "\n".join(rows)


def show(found: Measurement, functions: Counter[str]) -> None:
    """The sizes, and the functions with the largest counts."""
    print(f"{found.flash_bytes:,} bytes of flash, {found.memory_bytes:,} of session memory")
    for function, count in functions.most_common(15):
        print(f"{count:12,} {count / functions.total():6.1%}  {function[:100]}")


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in CORES:
        sys.exit(f"{__doc__}\nThe cores are {', '.join(CORES)}.")
    found = measure(sys.argv[1], Path(sys.argv[2]))
    functions: Counter[str] = Counter()
    for block in found.blocks:
        for line in block.lines:
            functions[line.function] += block.runs
    print(f"{found.instructions:,} instructions")
    show(found, functions)


if __name__ == "__main__":
    main()
