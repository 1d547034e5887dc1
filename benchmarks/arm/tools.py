"""Calls the compiler, QEMU and LLVM's tools."""

import os
import shutil
from typing import Any

from benchmarks import programs
from benchmarks.programs import Argument

LLVM = os.environ.get("RT_CLANG_VERSION", "22")


def call(tool: str, *arguments: Argument, **options: Any) -> str:
    """What the tool prints. It must succeed."""
    path = shutil.which(tool)
    if path is None:
        raise RuntimeError(f"{tool} is missing; `make bench-arm` installs it")
    return programs.succeeded(programs.capture([path, *map(str, arguments)], **options)).stdout


def llvm(tool: str, *arguments: Argument, text: str = "") -> str:
    return call(f"llvm-{tool}-{LLVM}", *arguments, input=text)
