"""The targets that an emulator stands in for, and the build that each one runs."""

import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks import programs, riscv

BUILD = Path(__file__).parents[2] / "build"
TASKS = ("photos", "text", "sound")


@dataclass(frozen=True)
class Machine:
    name: str
    emulator: tuple
    programs: Path
    sets: tuple  # The kernel sets that it supports. It must choose the last.
    suffix: str = ""  # Of its programs.
    tasks: tuple = TASKS  # Those that its rt is built with.
    long: bool = False  # Only `make cross-all` tests it.

    def attempt(self, program, *arguments):
        command = [*self.emulator, self.programs / (program + self.suffix), *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )

    def call(self, program, *arguments):
        """What the program prints. It must succeed."""
        result = self.attempt(program, *arguments)
        assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
        return result.stdout


def aarch64(cpu, *sets):
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu)
    return Machine(cpu, emulator, BUILD / "aarch64/bin", ("scalar", "neon", *sets))


def musl(preset, emulator, cpu, *sets):
    """Its emulator is given no libraries."""
    folder = BUILD / preset / "bin"
    return Machine(preset, (emulator, "-cpu", cpu), folder, ("scalar", "neon", *sets), long=True)


MUSL = [
    musl("aarch64-musl", "qemu-aarch64", "cortex-a76", "dotprod"),
    musl("armv7-musl", "qemu-arm", "cortex-a7"),
]
ARMV7 = Machine(
    "cortex-a7",
    ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf", "-cpu", "cortex-a7"),
    BUILD / "armv7/bin",
    ("scalar", "neon"),
)
# wasmtime's relaxed dot products are those of the CPU under it.
DOTS = ("relaxed-maddubs",) if platform.machine() == "x86_64" else ("relaxed-smull", "relaxed-sdot")
WASMTIME = Machine(
    "wasmtime",
    (sys.executable, BUILD.parent / "toolchains/wasi/run.py"),
    BUILD / "wasm/bin",
    ("scalar", "simd128", "relaxed", *DOTS),
    suffix=".wasm",
    tasks=("text",),
    long=True,
)
MACHINES = [
    WASMTIME,
    aarch64("max", "dotprod", "i8mm"),
    aarch64("cortex-a76", "dotprod"),
    aarch64("cortex-a72"),
    aarch64("cortex-a53"),
    *MUSL,
    ARMV7,
]


def native_x86_sets():
    """Those that this machine's CPU supports, by what Linux says of it."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    avx2 = {"avx2", "fma"}
    avx512 = avx2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd"}
    needs = {
        "scalar": set(),
        "avx2": avx2,
        "avxvnni": avx2 | {"avx_vnni"},
        "avx512": avx512,
        "avx512vnni": avx512 | {"avx512_vnni"},
    }
    return tuple(name for name, wanted in needs.items() if wanted <= flags)


WINDOWS = Machine(
    "wine",
    (BUILD.parent / "toolchains/windows/run.sh",),
    BUILD / "windows/bin",
    native_x86_sets(),
    suffix=".exe",
    tasks=("photos", "text"),
    long=True,
)
if platform.machine() == "x86_64":
    MACHINES.append(WINDOWS)
    emulator = ("qemu-x86_64", "-cpu", "Nehalem")
    MACHINES.append(Machine("Nehalem", emulator, programs.BIN, ("scalar",)))


def riscv64(vlen, *sets):
    """QEMU fills the lanes that an instruction leaves undefined with ones, as a core may."""
    emulator = riscv.emulator(vlen, "rvv_ta_all_1s=true", "rvv_ma_all_1s=true")
    name = f"rv64gcv-{vlen}" if vlen else "rv64gc"
    return Machine(name, emulator, riscv.BIN, ("scalar", *sets), tasks=(), long=True)


RISCV = {
    None: riscv64(None),
    128: riscv64(128, "rvv128"),
    256: riscv64(256, "rvv128", "rvv256"),
    1024: riscv64(1024, "rvv128", "rvv256", "rvv512"),
}
MACHINES += RISCV.values()


def on_machines(machines, long=lambda machine: False):
    """Runs a test on each machine. `long` picks further ones to leave to `make cross-all`."""
    cases = [
        pytest.param(m, id=m.name, marks=[pytest.mark.long] if m.long or long(m) else [])
        for m in machines
    ]
    return pytest.mark.parametrize("machine", cases)


def on_machines_with(task):
    return on_machines(machine for machine in MACHINES if task in machine.tasks)


on_every_machine = on_machines(MACHINES)
