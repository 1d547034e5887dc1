"""Measurements: how they are saved, compared, and set out as a table."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.turns import Sample

LIBRT = "librt"


@dataclass(frozen=True)
class Heading:
    title: str
    # Formats a score.
    accuracy: str


@dataclass(frozen=True)
class Result:
    """Of one runtime at one setting."""

    runtime: str
    setting: str
    # For each of the measurement's thread counts.
    run_ms: list[float]
    load_ms: float
    private_bytes: float
    accuracy: float | None

    @classmethod
    def of(
        cls, runtime: str, setting: str, by_threads: Sequence[Sample], accuracy: float | None
    ) -> "Result":
        """An accuracy of NaN means that the float model made no decision to keep."""
        if accuracy is not None and math.isnan(accuracy):
            accuracy = None
        run_ms = [sample.run_ms for sample in by_threads]
        # The first load may have had to read the disk.
        load_ms = min(sample.load_ms for sample in by_threads)
        return cls(runtime, setting, run_ms, load_ms, by_threads[0].private_bytes, accuracy)


@dataclass
class Measurement:
    # The CPU, and the runtimes' releases.
    machine: list[str]
    threads: list[int]
    # By the workload's name.
    results: dict[str, list[Result]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Measurement":
        saved = json.loads(path.read_text())
        results = {name: [Result(**r) for r in each] for name, each in saved["results"].items()}
        return cls(saved["machine"], saved["threads"], results)


def fastest(results: Sequence[Result], column: int, runtime: str | None = None) -> Result | None:
    """Among that runtime's settings, or else among all the peers'."""
    chosen = [r for r in results if (r.runtime == runtime if runtime else r.runtime != LIBRT)]
    return min(chosen, key=lambda result: result.run_ms[column], default=None)


def ratio(results: Sequence[Result], column: int, peer: str | None = None) -> float | None:
    """That peer's time over librt's, or else the fastest peer's."""
    ours, theirs = fastest(results, column, LIBRT), fastest(results, column, peer)
    return theirs.run_ms[column] / ours.run_ms[column] if ours and theirs else None


def figure(value: float) -> str:
    """With three significant digits, or all those before the point."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def model_rows(
    heading: Heading, results: Sequence[Result], threads: list[int]
) -> Iterator[list[str]]:
    """A row for each runtime. Each time is its best setting's; the rest belongs to the first."""
    columns = range(len(threads))
    for index, runtime in enumerate(dict.fromkeys(result.runtime for result in results)):
        best = [result for column in columns if (result := fastest(results, column, runtime))]
        peer = None if runtime == LIBRT else runtime
        ratios = [ratio(results, column, peer) for column in columns]
        first = best[0]
        yield [
            "" if index else heading.title,
            f"{runtime}, {first.setting}",
            *(figure(result.run_ms[column]) for column, result in enumerate(best)),
            *(f"{reached:.2f}" if reached else "-" for reached in ratios),
            "-" if first.accuracy is None else heading.accuracy.format(first.accuracy),
            figure(first.load_ms),
            f"{first.private_bytes / 1e6:.1f}",
        ]


def column_names(threads: list[int], score: str = "accuracy") -> list[str]:
    by_threads = [f"{kind}, {n}" for kind in ("ms", "ratio") for n in threads]
    return ["model", "runtime", *by_threads, score, "load, ms", "private MB"]


def table(measurement: Measurement, headings: Mapping[str, Heading]) -> list[list[str]]:
    threads = measurement.threads
    rows = [column_names(threads)]
    for name, heading in headings.items():
        rows += model_rows(heading, measurement.results.get(name, []), threads)
    return rows
