#!/usr/bin/env python3
"""Runs clang-tidy in parallel on the given sources, or on all that the build compiles.

A pass is remembered by a hash of the preprocessed source, the flags, the configuration and the
tool's version. The clone's own path is left out, so all clones on a machine share their passes.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "librt" / "tidy"
# From version 22 on, the checks skip system headers, which makes them several times faster.
VERSION = os.environ.get("RT_CLANG_VERSION", "22")
GCC_TUNING = ("-fno-schedule-insns", "-fno-tree-", "-fno-ivopts")
# How a build with Clang names its precompiled header, which need not have been built.
CLANG_PCH = re.compile(r'-Xclang -include(-pch)? -Xclang ("[^"]*"|\S+)')
TIDY = [f"clang-tidy-{VERSION}", "--quiet"]


@dataclass(frozen=True)
class Unit:
    """One compilation. A kernel's source has one for each instruction set."""

    file: Path
    directory: str
    # The compiler and its flags.
    arguments: tuple[str, ...]
    # What the build precompiles for it, if anything.
    header: str | None

    def clang_flags(self) -> list[str]:
        """A cross compiler has its target in its name, and Clang takes it as a flag."""
        target, found, _ = Path(self.arguments[0]).name.rpartition("-g++")
        flags = [flag for flag in self.arguments[1:] if not flag.startswith(GCC_TUNING)]
        if target.endswith("-none-eabi"):
            flags += self.library_folders()
        return [f"--target={target}", *flags] if found else flags

    def library_folders(self) -> list[str]:
        """Clang does not find the C and C++ libraries of a bare GCC, but has its own intrinsics."""
        command = [*self.arguments, "-E", "-v", "-x", "c++", os.devnull]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        folders = report.partition("<...> search starts here:")[2].partition("End of")[0].split()
        return [
            f"-isystem{folder}" for folder in folders if "/lib/gcc/" not in os.path.realpath(folder)
        ]


def take(arguments: list[str], flag: str) -> str | None:
    """Removes a flag and its value, and gives the value."""
    if flag not in arguments:
        return None
    index = arguments.index(flag)
    del arguments[index]
    return arguments.pop(index)


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        arguments = shlex.split(CLANG_PCH.sub("", entry["command"]))
        take(arguments, "-o")
        take(arguments, "-c")
        header = take(arguments, "-include")
        # Warnings are the build's business, and its compiler may know flags that Clang does not.
        kept = [a for a in arguments if not a.startswith(("-W", "-fpch", "-fvect-cost"))]
        if file.is_relative_to(ROOT) and not file.is_relative_to(build):
            units.append(Unit(file, entry["directory"], (*kept, "-w"), header))
    return units


def fingerprint(unit: Unit, version: bytes) -> str:
    # Comments and macro definitions stay in, since checks and NOLINT depend on them.
    command = [*unit.arguments, "-E", "-C", "-dD", str(unit.file)]
    source = subprocess.run(command, cwd=unit.directory, capture_output=True, check=False)
    configs = [folder / ".clang-tidy" for folder in unit.file.parents]
    parts = [version, shlex.join(TIDY + command).encode(), source.stdout, source.stderr]
    parts += [file.read_bytes() for file in configs if file.is_relative_to(ROOT) and file.exists()]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


class Checker:
    def __init__(self, scratch: Path) -> None:
        about = subprocess.check_output([TIDY[0], "--version"]).splitlines()
        self.version = b"".join(line for line in about if b"version" in line)
        self.scratch = scratch
        self.lock = threading.Lock()

    def header_flags(self, unit: Unit) -> list[str]:
        """Precompiles the unit's header anew, since Clang cannot read what GCC made of it."""
        if unit.header is None:
            return []
        compiled = self.scratch / f"{hash((unit.header, unit.arguments)):x}.pch"
        command = [f"clang++-{VERSION}", *unit.clang_flags(), "-fpch-instantiate-templates"]
        command += ["-x", "c++-header", unit.header, "-o", str(compiled)]
        with self.lock:
            if not compiled.exists():
                subprocess.run(command, cwd=unit.directory, check=True)
        return ["-include-pch", str(compiled)]

    def check(self, unit: Unit) -> str:
        """Returns "remembered", "passed" or "failed"."""
        mark = PASSES / fingerprint(unit, self.version)
        if mark.exists():
            return "remembered"
        command = [*TIDY, str(unit.file), "--", *unit.clang_flags(), *self.header_flags(unit)]
        result = subprocess.run(
            command, cwd=unit.directory, capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return "failed"
        mark.touch()
        return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("-p", "--build", type=Path, default=ROOT / "build" / "release")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if not (options.build / "compile_commands.json").exists():
        parser.error(f"{options.build} is not configured; run `make build`")

    units = read_units(options.build.resolve())
    if options.files:
        wanted = {file.resolve() for file in options.files}
        for file in wanted - {unit.file for unit in units}:
            parser.error(f"the build does not compile {file}; for a header, name a user of it")
        units = [unit for unit in units if unit.file in wanted]

    PASSES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(Checker(Path(scratch)).check, units))
    counts = (f"{results.count(kind)} {kind}" for kind in ("passed", "remembered", "failed"))
    print("clang-tidy:", ", ".join(counts))
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
