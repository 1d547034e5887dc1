"""Times a quantized model beside the float one."""

import statistics
from pathlib import Path

from benchmarks import programs
from benchmarks.accuracy.tasks import Task
from benchmarks.programs import Tensors

# About how long each model runs in each round of timing.
ROUND_MS = 100


def typical_inputs(task: Task) -> Tensors:
    """A sample of median size, or its first frame."""
    by_size = sorted(task.samples, key=lambda sample: sum(t.size for t in sample.values()))
    inputs = by_size[len(by_size) // 2]
    return {name: frames[0] for name, frames in inputs.items()} if task.state else inputs


def speed_over(inputs: Tensors, model: Path, baseline: Path, rounds: int) -> float:
    """On one thread. The two take turns; this is the median ratio."""

    def time_ms(file: Path, runs: int) -> float:
        return float(programs.bench(file, inputs, "--runs", runs)["median_ms"])

    runs = max(1, round(ROUND_MS / time_ms(baseline, 1)))
    return statistics.median(time_ms(baseline, runs) / time_ms(model, runs) for _ in range(rounds))
