"""What the benchmarks print."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence


def cpu_name() -> str:
    """From lscpu, since on ARM /proc/cpuinfo has only numbers. It names each kind of core."""
    listing = ""
    if shutil.which("lscpu"):
        listing = subprocess.check_output("lscpu", text=True, env={**os.environ, "LC_ALL": "C"})
    names = re.findall(r"^ *Model name: *(.+)", listing, re.MULTILINE)
    return " and ".join(dict.fromkeys(names)) or platform.machine()


def print_markdown(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading."""
    widths = [max(2, *map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * (width - 1) + ":" for width in widths], *rows[1:]):
        print("|", " | ".join(map(str.rjust, row, widths)), "|")
