"""Counts the instructions of one inference on RISC-V, with and without vectors, under QEMU.

It traces one warm inference on one thread. A count is not a time: an instruction on a long vector
takes several cycles. The outputs must equal this machine's.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import cases, programs
from benchmarks.arm import tools, traces
from benchmarks.cases import Case
from benchmarks.programs import Argument, Tensors
from benchmarks.report import print_markdown
from benchmarks.results import figure

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/riscv64/bin"
# The lengths of a vector register that QEMU offers.
VLENS = (128, 256, 512, 1024)
# The last two readings of the clock in `rt bench` enclose a run.
CLOCK_GETTIME = 113
# Each gives None if it needs RT_TEST_DATA, and that is not set.
MODELS: dict[str, Callable[[], Case | None]] = {
    **cases.STANDARD,
    "resnet8": partial(cases.in_test_data, "ResNet-8", "tiny/pretrainedResnet_quant.tflite"),
    "anomalies": partial(cases.in_test_data, "Anomalies", "tiny/ad01_int8.tflite"),
}


def emulator(vlen: int | None, *properties: str) -> tuple[str, ...]:
    """QEMU's command for a CPU with registers of `vlen` bits, or with none."""
    vectors = ("v=true", "vext_spec=v1.0", f"vlen={vlen}", *properties) if vlen else ()
    return ("qemu-riscv64", "-L", "/usr/riscv64-linux-gnu", "-cpu", ",".join(("rv64", *vectors)))


class InstructionCounter:
    def __init__(self, scratch: Path, bin_folder: Path = BIN) -> None:
        """`bin_folder` holds a RISC-V build of rt, and `scratch` outlives the counter."""
        self.scratch, self.bin_folder = scratch, bin_folder
        self.plugin = scratch / "count_loops.so"
        # It takes each instruction for a word. Those are wrong here, but their number is right.
        source = ROOT / "benchmarks/arm/count_loops.c"
        tools.call("cc", "-O2", "-shared", "-fPIC", source, "-o", self.plugin)

    def call(self, vlen: int | None, flags: list[str], program: str, *arguments: Argument) -> str:
        qemu, *cpu = emulator(vlen)
        return tools.call(qemu, *cpu, *flags, self.bin_folder / program, *arguments)

    def convert(self, case: Case) -> Path:
        if case.is_converted:
            return case.source
        return programs.convert(case.source, self.scratch / "model.rtm", *case.flags)

    def check(self, model: Path, inputs: Tensors, vlen: int) -> None:
        """Fails unless the outputs are the desktop's, bit for bit."""
        emulated = programs.run(model, inputs, "--threads", 1, call=partial(self.call, vlen, []))
        for ours, expected in zip(emulated, programs.run(model, inputs), strict=True):
            if ours.tobytes() != expected.tobytes():
                raise RuntimeError(
                    f"at VLEN {vlen}, {model} gives other outputs than on this machine; "
                    "`make cross-all` tests each kernel"
                )

    def count(self, model: Path, inputs: Tensors, vlen: int | None) -> Counter[str]:
        """The instructions of each function."""
        trace = self.scratch / "trace.txt"
        flags = ["-plugin", f"{self.plugin},marker={CLOCK_GETTIME},out={trace}"]
        call = partial(self.call, vlen, flags)
        programs.bench(model, inputs, "--runs", 1, "--threads", 1, call=call)
        counts: Counter[str] = Counter()
        for loop in traces.parse(trace.read_text()):
            for block in loop.blocks:
                counts[block.function] += loop.iterations * len(block.words)
        return counts


def parse_options() -> tuple[argparse.Namespace, list[Case]]:
    """The options, and the user's own models."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.riscv", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, help="by default all, or with a FILE none")
    add("--vlen", nargs="+", type=int, choices=VLENS, default=VLENS[:3], help="bits of a register")
    add("--top", type=int, default=0, metavar="N", help="list the N busiest functions")
    add("--bin", type=Path, default=BIN, metavar="DIR", help="holds rt for RISC-V, unstripped")
    cases.add_options(parser)
    options = parser.parse_args()
    own = cases.given(parser, options)
    for path in (programs.path("convert"), programs.path("rt"), options.bin / "rt"):
        if not path.exists():
            parser.error(f"{path} is missing; run `make bench-riscv`")
    options.models = options.models or ([] if own else list(MODELS))
    return options, own


def standard_cases(names: list[str]) -> Iterator[Case]:
    for name in names:
        if case := MODELS[name]():
            yield case
        else:
            print(f"Skipping {name}, which needs RT_TEST_DATA", file=sys.stderr)


def row_of(case: Case, counter: InstructionCounter, options: argparse.Namespace) -> list[str]:
    print(f"Converting and tracing {case.title}", file=sys.stderr)
    model = counter.convert(case)
    inputs = case.inputs_for(model)
    scalar = counter.count(model, inputs, None).total()
    row = [case.title, figure(scalar / 1e6)]
    for vlen in options.vlen:
        counter.check(model, inputs, vlen)
        counts = counter.count(model, inputs, vlen)
        row.append(f"{figure(counts.total() / 1e6)} ({scalar / counts.total():.1f})")
        if options.top > 0:
            print(f"\n{case.title}, VLEN {vlen}:\n")
            busiest = counts.most_common(options.top)
            shares = [[f"{count / counts.total():.1%}", function] for function, count in busiest]
            print_markdown([["Share", "Function"], *shares])
    return row


def main() -> None:
    options, own = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        counter = InstructionCounter(Path(scratch), options.bin)
        rows = [row_of(case, counter, options) for case in [*standard_cases(options.models), *own]]
    print("\nMillions of instructions, and in brackets how many times fewer than `scalar`:\n")
    print_markdown([["Model", "`scalar`", *(f"VLEN {vlen}" for vlen in options.vlen)], *rows])


if __name__ == "__main__":
    try:
        main()
    except (RuntimeError, OSError) as error:
        sys.exit(f"error: {error}")
