#!/usr/bin/env python3
"""Runs clang-tidy in parallel on the given .cpp files, or on all that the build compiles.

A pass is remembered by a hash of the preprocessed source, the flags, the configuration and the
tool's version. The clone's own path is left out, so all clones on a machine share their passes.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "librt" / "tidy"
# Warnings are the build's business, and its compiler may know flags that Clang does not.
TIDY = ["clang-tidy", "--quiet", "--extra-arg=-w"]


@dataclass(frozen=True)
class Unit:
    """One compilation. A kernel's source has one for each instruction set."""

    file: Path
    directory: str
    arguments: list[str]


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        arguments = shlex.split(entry["command"])
        output = arguments.index("-o")
        del arguments[output : output + 2]
        if not file.is_relative_to(build):
            units.append(Unit(file, entry["directory"], [a for a in arguments if a != "-Werror"]))
    return units


def fingerprint(unit: Unit, version: bytes) -> str:
    # Comments and macro definitions stay in, since checks and NOLINT depend on them.
    command = [*unit.arguments, "-E", "-C", "-dD"]
    source = subprocess.run(command, cwd=unit.directory, capture_output=True, check=False)
    configs = [folder / ".clang-tidy" for folder in unit.file.parents]
    parts = [version, shlex.join(TIDY + command).encode(), source.stdout, source.stderr]
    parts += [file.read_bytes() for file in configs if file.is_relative_to(ROOT) and file.exists()]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).hexdigest()


def check(unit: Unit, version: bytes) -> str:
    """Returns "remembered", "passed" or "failed"."""
    mark = PASSES / fingerprint(unit, version)
    if mark.exists():
        return "remembered"
    with tempfile.TemporaryDirectory() as folder:
        entry = {"file": str(unit.file), "directory": unit.directory, "arguments": unit.arguments}
        (Path(folder) / "compile_commands.json").write_text(json.dumps([entry]))
        command = [*TIDY, "-p", folder, str(unit.file)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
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
    about = subprocess.check_output(["clang-tidy", "--version"]).splitlines()
    version = b"".join(line for line in about if b"version" in line)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda unit: check(unit, version), units))
    counts = (f"{results.count(kind)} {kind}" for kind in ("passed", "remembered", "failed"))
    print("clang-tidy:", ", ".join(counts))
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
