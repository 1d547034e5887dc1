"""What the benchmarks print."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    found = info.exists() and re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def print_markdown(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading."""
    widths = [max(2, *map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * (width - 1) + ":" for width in widths], *rows[1:]):
        print("|", " | ".join(map(str.rjust, row, widths)), "|")
