"""The CPUs that QEMU stands in for, and the build that each one runs."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks import programs

BUILD = Path(__file__).parents[2] / "build"


@dataclass(frozen=True)
class Machine:
    cpu: str
    emulator: tuple
    programs: Path
    sets: tuple  # The kernel sets that it supports. It must choose the last.

    def attempt(self, program, *arguments):
        command = [*self.emulator, "-cpu", self.cpu, self.programs / program, *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )

    def call(self, program, *arguments):
        """What the program prints. It must succeed."""
        result = self.attempt(program, *arguments)
        assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
        return result.stdout


def aarch64(cpu, *sets):
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    return Machine(cpu, emulator, BUILD / "aarch64/bin", ("scalar", "neon", *sets))


ARMV7 = Machine(
    "cortex-a7",
    ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf"),
    BUILD / "armv7/bin",
    ("scalar", "neon"),
)
MACHINES = [
    aarch64("max", "dotprod", "i8mm"),
    aarch64("cortex-a76", "dotprod"),
    aarch64("cortex-a72"),
    aarch64("cortex-a53"),
    ARMV7,
]
if platform.machine() == "x86_64":
    MACHINES.append(Machine("Nehalem", ("qemu-x86_64",), programs.BIN, ("scalar",)))

on_every_machine = pytest.mark.parametrize("machine", MACHINES, ids=lambda machine: machine.cpu)
