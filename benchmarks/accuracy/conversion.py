"""Converts a task's model with librt, and measures the conversion and its result."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import programs
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Argument

# About how long each model runs in each round of timing.
ROUND_MS = 100


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def convert(task: Task, target: Path, flags: Sequence[Argument]) -> Cost:
    """Passes on what `convert` prints.

    GNU time measures it, because the peak memory of a direct child starts from its parent's.
    """
    with tempfile.NamedTemporaryFile("r") as figures:
        timer = ["time", "--format", "%e %M", "--output", figures.name]
        command = [*timer, programs.BIN / "convert", task.source, "-o", target, *flags]
        subprocess.run(list(map(str, command)), stdout=sys.stderr, check=True)
        seconds, kibibytes = figures.read().split()
    return Cost(float(seconds), 1024 * int(kibibytes))


def speed_over(task: Task, model: Path, baseline: Path, rounds: int) -> float:
    """On one thread and a sample of median size. The two take turns; this is the median ratio."""
    by_size = sorted(task.samples, key=lambda sample: sum(t.size for t in sample.values()))
    inputs = by_size[len(by_size) // 2]
    if task.state:
        inputs = {name: frames[0] for name, frames in inputs.items()}

    def time_ms(file: Path, runs: int) -> float:
        return float(programs.bench(file, inputs, "--runs", runs)["median_ms"])

    runs = max(1, round(ROUND_MS / time_ms(baseline, 1)))
    return statistics.median(time_ms(baseline, runs) / time_ms(model, runs) for _ in range(rounds))
