"""Times librt beside its peers, prints a Markdown table, and draws a chart.

The runtimes take short turns for many rounds, and a time is the median of a runtime's best turn.
On a shared machine, that is the one that its neighbours disturbed least. RT_TEST_DATA names the
data; without it, the scores and the models that need it are left out.
"""

import argparse
import contextlib
import sys
from pathlib import Path

from benchmarks import chart, models, programs, results
from benchmarks.report import cpu_name, print_markdown
from benchmarks.results import LIBRT, Measurement, Result
from benchmarks.runtimes import CTranslate2, LiteRt, LlamaCpp, OnnxRuntime, OpenVino, Runtime
from benchmarks.turns import MIN_ROUNDS, MIN_SECONDS, take_turns
from benchmarks.workloads import WORKLOADS

ROOT = Path(__file__).parent.parent
PEERS: dict[str, type[Runtime]] = {
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "litert": LiteRt,
    "llama.cpp": LlamaCpp,
    "ctranslate2": CTranslate2,
}
HEADINGS = {name: workload.heading for name, workload in WORKLOADS.items()}


def measure(name: str, options: argparse.Namespace) -> list[Result]:
    data = models.data_folder()
    runtimes = {LIBRT, *(PEERS[peer].name for peer in options.peers)}
    field = [entrant for entrant in WORKLOADS[name].entrants(data) if entrant.runtime in runtimes]
    if not field:
        print("  skipped, since it needs RT_TEST_DATA")
    scores = [entrant.accuracy() if data and options.accuracy else None for entrant in field]
    by_threads = [
        take_turns((entrant.start(threads) for entrant in field), options.rounds)
        for threads in options.threads
    ]
    return [
        Result.of(entrant.runtime, entrant.setting, own, score)
        for entrant, score, *own in zip(field, scores, *by_threads, strict=True)
    ]


def parse_options() -> tuple[argparse.Namespace, Measurement]:
    """The options, and the measurement to add to."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=WORKLOADS, help="by default all, or with --load none")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="without a name, none")
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, help=f"by default {MIN_ROUNDS} or more, for {MIN_SECONDS} s")
    add("--no-accuracy", dest="accuracy", action="store_false", help="leave the scores out")
    add("--save", type=Path, default=ROOT / "build/bench.json", metavar="FILE")
    add("--load", type=Path, metavar="FILE", help="start from what was saved, with its threads")
    add("--chart", type=Path, metavar="FILE", help="docs/speed.svg if complete, or else in build")
    options = parser.parse_args()
    if min(options.threads) < 1 or (options.rounds is not None and options.rounds < 1):
        parser.error("--threads and --rounds must be at least 1")

    measurement = Measurement([cpu_name()], options.threads)
    if options.load:
        try:
            measurement = Measurement.load(options.load)
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"--load needs a file that --save wrote: {error}")
        options.threads = measurement.threads
    options.models = options.models or ([] if options.load else list(WORKLOADS))
    if options.models:
        if not all((programs.BIN / program).exists() for program in ("convert", "rt")):
            parser.error(f"{programs.BIN} lacks convert or rt; run `make bench`, or set RT_BIN")
        try:
            releases = [PEERS[peer].release() for peer in options.peers]
        except ModuleNotFoundError as error:
            parser.error(f"{error}. Run `make bench`, or leave that peer out with --peers.")
        measurement.machine = list(dict.fromkeys(measurement.machine + releases))
    return options, measurement


def is_complete(measurement: Measurement) -> bool:
    ran = {result.runtime for each in measurement.results.values() for result in each}
    has_all_models = all(results.ratio(measurement.results.get(name, []), 0) for name in WORKLOADS)
    return has_all_models and len(ran) > len(PEERS) and measurement.threads == [1, 2]


def main() -> None:
    options, measurement = parse_options()
    for name in options.models:
        # The quantizers print as they go.
        with contextlib.redirect_stdout(sys.stderr):
            print(f"Preparing and timing {name}")
            measurement.results[name] = measure(name, options)
        measurement.save(options.save)

    print("\n" + "; ".join(measurement.machine))
    print("Times and ratios are by thread count. A ratio is a peer's time over librt's, and in")
    print("librt's own row the fastest peer's.\n")
    print_markdown(results.table(measurement, HEADINGS))

    target = options.chart or ROOT / ("docs" if is_complete(measurement) else "build") / "speed.svg"
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(chart.draw(measurement, HEADINGS), encoding="utf-8")
    print(f"\nThe chart is in {target}.")


if __name__ == "__main__":
    main()
