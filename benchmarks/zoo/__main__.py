"""Converts real models with default flags, and compares each with its own runtime.

The steps are `fetch` (models, inputs and expected outputs; needs RT_TEST_DATA), `check` (converts
and compares), `time`, and `page` (writes the table of docs/models.md). By default all are taken,
but `page` only if all models are.
"""

import argparse
import sys

from benchmarks import models
from benchmarks.zoo import table
from benchmarks.zoo.catalog import ENTRIES
from benchmarks.zoo.trial import Trial

STEPS = ("fetch", "check", "time", "page")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.zoo", description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=STEPS)
    parser.add_argument("--models", nargs="+", choices=ENTRIES, metavar="NAME")
    parser.add_argument("--rounds", type=int, default=7, help="of timing")
    options = parser.parse_args()
    steps = options.steps or (STEPS[:-1] if options.models else STEPS)
    trials = [Trial(name, ENTRIES[name]) for name in options.models or ENTRIES]
    if "fetch" in steps:
        data = models.data_folder()
        if data is None or not data.is_dir():
            sys.exit("Set RT_TEST_DATA to the folder of test data.")
        for trial in trials:
            trial.fetch(data)
    for trial in trials:
        if "check" in steps:
            trial.check()
            print(trial.findings.refusal or table.row_of(trial), file=sys.stderr)
    for trial in trials:
        if "time" in steps:
            trial.time(options.rounds)
    print(table.table_of(trials), end="")
    if "page" in steps:
        table.write_page([Trial(name, entry) for name, entry in ENTRIES.items()])


if __name__ == "__main__":
    main()
