"""Converts public models with no flags and no data, and compares them with their own runtimes.

The inputs are real ones, which `convert` never sees. RT_TEST_DATA names the data.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import models, programs
from benchmarks.accuracy.speed import speed_over
from benchmarks.no_data.trials import TRIALS, Trial
from benchmarks.report import cpu_name, print_markdown


def row_of(trial: Trial, rounds: int, folder: Path) -> dict[str, str]:
    model = folder / "default.rtm"
    cost = programs.measured_convert(trial.source, model, *trial.flags)
    print(cost.summary, end="", file=sys.stderr)
    error = trial.error([programs.run(model, sample) for sample in trial.samples], trial.expected())
    row = {
        "samples": str(len(trial.samples)),
        "measure": trial.measure,
        "error": f"{error:.2g}" + ("" if error <= trial.bound else " (!)"),
        "bound": f"{trial.bound:g}",
        "int8": f"{programs.int8_share(model):.0%}",
        "convert s": f"{cost.seconds:.1f}",
    }
    if rounds:
        flags = ("--quantize", "none", *trial.flags)
        floats = programs.convert(trial.source, folder / "float.rtm", *flags)
        row["speed"] = f"{speed_over(trial.samples[0], model, floats, rounds):.2f}"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.no_data", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TRIALS, default=list(TRIALS))
    parser.add_argument("--rounds", type=int, default=7, help="of timing; 0 leaves it out")
    options = parser.parse_args()
    data = models.data_folder()
    if data is None or not data.is_dir():
        sys.exit("Set RT_TEST_DATA to the folder of test data.")
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            {"model": name} | row_of(TRIALS[name](data), options.rounds, Path(folder))
            for name in options.models
        ]
    print(f"\n{cpu_name()}. Speed is over --quantize none, on one thread. (!) marks a miss.\n")
    print_markdown([list(rows[0]), *(list(row.values()) for row in rows)])


if __name__ == "__main__":
    main()
