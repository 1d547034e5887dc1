"""What Linux tells of the board, and of its state, that bears on a time."""

import os
import platform
from pathlib import Path

from benchmarks.report import cpu_name

# The bits in which a Raspberry Pi's firmware reports these for now. 16 higher, they are since boot.
THROTTLING = ("low voltage", "capped clock", "throttled", "soft temperature limit")


def read_all(root: Path, pattern: str) -> list[str]:
    """A sensor that is off fails to be read, and is left out."""
    texts = []
    for path in sorted(root.glob(pattern)):
        try:
            texts.append(path.read_text(errors="replace").strip("\0\n "))
        except OSError:
            continue
    return list(filter(None, texts))


def board(root: Path) -> str:
    names = read_all(root, "sys/firmware/devicetree/base/model")
    return "".join(names or read_all(root, "sys/class/dmi/id/product_name"))


def system() -> str:
    """A 64-bit kernel may run a 32-bit system, whose programs are slower."""
    try:
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        name = platform.system()
    return f"{name}, {platform.architecture()[0]}, kernel {platform.release()} {platform.machine()}"


def governor(root: Path) -> str:
    """For each cluster of cores."""
    clusters = "sys/devices/system/cpu/cpufreq/policy*"
    names, limits = (read_all(root, f"{clusters}/scaling_{f}") for f in ("governor", "max_freq"))
    each = (
        f"{name}, up to {int(khz) // 1000} MHz" for name, khz in zip(names, limits, strict=False)
    )
    return "; ".join(dict.fromkeys(each))


def temperature(root: Path) -> str:
    """Of the hottest sensor."""
    millidegrees = list(map(int, read_all(root, "sys/class/thermal/thermal_zone*/temp")))
    return f"{max(millidegrees) / 1000:.0f} C" if millidegrees else ""


def throttling(root: Path) -> str:
    reports = read_all(root, "sys/devices/platform/soc*/*firmware/get_throttled")
    if not reports:
        return ""
    bits = int(reports[0], 16)
    causes = [
        f"{cause} {'now' if bits >> bit & 1 else 'since boot'}"
        for bit, cause in enumerate(THROTTLING)
        if bits >> bit & 0x10001
    ]
    return ", ".join(causes) or "none"


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe(root: Path, first_temperature: str) -> dict[str, str]:
    """After the runs. What the board does not tell is left out."""
    now = temperature(root)
    facts = {
        "Board": board(root),
        "CPU": f"{cpu_name()}, {cores()} cores",
        "System": system(),
        "Governor": governor(root),
        "Temperature": first_temperature and now and f"{first_temperature} before, {now} after",
        "Throttling": throttling(root),
    }
    return {name: fact for name, fact in facts.items() if fact}
