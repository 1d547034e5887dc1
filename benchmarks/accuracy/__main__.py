"""Quantizes public models with librt and with its peers, and prints what each keeps of float.

A score is the share of float's decisions that stay the same, on samples that calibration did not
see: top classes, faces above 0.7, or speech and silence. RT_TEST_DATA names the data.
"""

import argparse
import contextlib
import shlex
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import models, programs
from benchmarks.accuracy import outputs, peers
from benchmarks.accuracy.peers import PEERS
from benchmarks.accuracy.speed import speed_over, typical_inputs
from benchmarks.accuracy.tasks import TASKS, Task
from benchmarks.report import cpu_name, print_markdown


def against(text: str, value: float, target: float) -> str:
    return text if value >= target else f"{text} (!)"


def peer_cell(name: str, task: Task, with_data: bool, count: int) -> str:
    if PEERS[name].needs_data != with_data:
        return ""
    print(f"Scoring {name} on {task.name}", file=sys.stderr)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return f"{peers.score(name, task, count).share:.1%}"
    except Exception as error:  # The peers' errors share no narrower type.
        print(f"{name} fails on {task.name}: {error!r}", file=sys.stderr)
        return "fails"


def task_rows(task: Task, options: argparse.Namespace, folder: Path) -> Iterator[dict[str, str]]:
    count = min(options.limit, len(task.samples))
    baseline = folder / f"{task.name}-float.rtm"
    if options.rounds:
        programs.convert(task.source, baseline, "--quantize", "none", *task.flags(with_data=False))
    modes = [True, False] if task.without_data else [True]
    for with_data in [options.data == "with"] if options.data else modes:
        model = folder / f"{task.name}-{'with' if with_data else 'without'}-data.rtm"
        cost = programs.measured_convert(task.source, model, *task.flags(with_data), *options.flags)
        print(cost.summary, end="", file=sys.stderr)
        actual = outputs.librt_outputs(task, model, count)
        score = task.score(actual, outputs.float_outputs(task, count))
        print(f"  kept {score.kept} of {score.total} decisions", file=sys.stderr)
        row = {
            "model": task.name,
            "data": "yes" if with_data else "no",
            "decisions": str(score.total),
            "target": f"{task.target:.1%}",
            "librt": against(f"{score.share:.1%}", score.share, task.target),
            **{name: peer_cell(name, task, with_data, count) for name in options.peers},
            "int8": f"{programs.int8_share(model):.1%}",
        }
        if options.rounds:
            speed = speed_over(typical_inputs(task), model, baseline, options.rounds)
            row["speed target"] = f"{task.target_speed:.1f}"
            row["speed"] = against(f"{speed:.2f}", speed, task.target_speed)
        yield row | {"convert s": f"{cost.seconds:.1f}", "peak MB": f"{cost.peak_bytes / 1e6:.0f}"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=TASKS, default=list(TASKS))
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="without a name, none")
    add("--data", choices=["with", "without"], help="convert in this way alone")
    add("--limit", type=int, default=sys.maxsize, metavar="N", help="score at most N samples")
    add("--rounds", type=int, default=7, help="of timing beside float; 0 leaves it out")
    add("--flags", type=shlex.split, default=[], help="for convert, as --flags='--quantize static'")
    add("--bin", type=Path, default=programs.BIN, metavar="DIR", help="holds convert and rt")
    add("--keep", type=Path, metavar="DIR", help="keep the .rtm files here")
    options = parser.parse_args()
    if options.limit < 1 or options.rounds < 0:
        parser.error("--limit must be at least 1, and --rounds at least 0")
    if not all((options.bin / program).exists() for program in ("convert", "rt")):
        parser.error(f"{options.bin} lacks convert or rt; run `make build`, or give --bin")
    return options


def main() -> None:
    options = parse_options()
    programs.BIN = options.bin
    data = models.data_folder()
    if data is None or not data.is_dir():
        sys.exit("Set RT_TEST_DATA to the folder of test data.")
    try:
        releases = sorted({PEERS[name].release for name in options.peers})
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Run `make accuracy`, or leave that peer out with --peers.")

    rows: list[dict[str, str]] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.models:
            print(f"Preparing {name}", file=sys.stderr)
            rows += task_rows(TASKS[name](data), options, folder)

    print("\n" + "; ".join([cpu_name(), *releases]))
    print("Scores are shares of float's decisions that are kept, and int8 is of the multiply-adds.")
    print("Speed is over librt's float conversion, on one thread. (!) marks a missed target.\n")
    print_markdown([list(rows[0]), *(list(row.values()) for row in rows)])


if __name__ == "__main__":
    main()
