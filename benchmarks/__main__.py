"""Times librt beside its peers, all in int8, and prints a Markdown table.

The runtimes take turns for several rounds, so that a change in the machine's speed falls on all of
them alike. A time is the median of the rounds' medians. A ratio is the peer's time over librt's.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import programs
from benchmarks.report import cpu_name, print_markdown
from benchmarks.runtimes import PEERS, Timing, time_librt
from benchmarks.workloads import WORKLOADS, Workload

LIBRT = "librt"


def compare(
    workload: Workload, converted: Path, threads: int, rounds: int, runs: int
) -> dict[str, Timing]:
    timers = {LIBRT: time_librt, **PEERS}
    files = {LIBRT: converted, **workload.peer_models}
    samples: dict[str, list[Timing]] = {name: [] for name in files}
    for _ in range(rounds):
        for name, file in files.items():
            samples[name].append(timers[name](file, workload.inputs, threads, runs))
    return {
        name: Timing(
            statistics.median(timing.run_ms for timing in timings),
            statistics.median(timing.load_ms for timing in timings),
            timings[0].detail,
        )
        for name, timings in samples.items()
    }


def cells(timings: dict[str, Timing], peer: str) -> list[str]:
    ours, theirs = timings[LIBRT], timings[peer]
    runs = [f"{ours.run_ms:.2f}", f"{theirs.run_ms:.2f}", f"{theirs.run_ms / ours.run_ms:.2f}"]
    loads = [f"{ours.load_ms:.2f}", f"{theirs.load_ms:.1f}", f"{theirs.load_ms / ours.load_ms:.0f}"]
    return runs + loads


def print_table(results: dict[tuple[str, int], dict[str, Timing]]) -> None:
    details = {name: t.detail for timings in results.values() for name, t in timings.items()}
    print(f"\n{cpu_name()}; " + ", ".join(f"{name} {text}" for name, text in details.items()))
    print("Times are in ms. A ratio above 1 means that librt is faster.\n")

    rows = [["model", "threads", "peer"]]
    rows[0] += ["librt run", "peer run", "ratio", "librt load", "peer load", "ratio"]
    for (model, threads), timings in results.items():
        rows += [[model, str(threads), p, *cells(timings, p)] for p in timings if p != LIBRT]
    print_markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--runs", type=int, default=15, help="in each round")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the .rtm files here, and reuse those found"
    )
    options = parser.parse_args()
    if min(options.rounds, options.runs, *options.threads) < 1:
        parser.error("--threads, --rounds and --runs must be at least 1")

    results = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.models:
            print(f"Preparing and timing {name}", file=sys.stderr)
            workload = WORKLOADS[name]()
            converted = folder / f"{name}.rtm"
            if not converted.exists():
                programs.convert(workload.source, converted, *workload.flags)
            for threads in options.threads:
                results[name, threads] = compare(
                    workload, converted, threads, options.rounds, options.runs
                )
    print_table(results)


if __name__ == "__main__":
    main()
