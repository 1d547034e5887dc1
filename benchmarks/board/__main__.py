"""Times librt on this board beside the peers that are installed, and prints a report in Markdown.

It needs only numpy. The peers are LiteRT (or tflite-runtime), ONNX Runtime and OpenVINO. rt and
the converter come from RT_BIN or the release build, or else from rt_infer or the PATH.
Without a FILE it downloads MiniLM (113 MB), and takes three more models from RT_TEST_DATA if set.
"""

import argparse
import contextlib
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import cases, programs, results, turns
from benchmarks.board import machine, peers
from benchmarks.cases import Case
from benchmarks.programs import Tensors
from benchmarks.report import print_markdown
from benchmarks.results import LIBRT, Heading, Result
from benchmarks.runtimes import Runtime

ROOT = Path("/")


@dataclass
class Report:
    threads: list[int]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    kernel_set: str = ""


def parse_options() -> tuple[argparse.Namespace, list[Case]]:
    """The options, and the user's own models."""
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks.board", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=cases.STANDARD, help="by default all, or with a FILE none")
    add("--threads", nargs="+", type=int, help="by default one, and all cores")
    add(
        "--rounds",
        type=int,
        help=f"by default {turns.MIN_ROUNDS} or more, for {turns.MIN_SECONDS} s",
    )
    cases.add_options(parser)
    options = parser.parse_args()
    own = cases.given(parser, options)
    options.models = options.models or ([] if own else list(cases.STANDARD))
    options.threads = options.threads or sorted({1, machine.cores()})
    if min(options.threads) < 1 or (options.rounds is not None and options.rounds < 1):
        parser.error("--threads and --rounds must be at least 1")

    programs.use_installed()
    if not programs.path("rt").exists():
        parser.error("found no rt; run `make tools`, install librt or rt_infer, or set RT_BIN")
    if not programs.path("convert").exists() and (options.models or not options.rtm):
        parser.error(
            "found no rt-convert; run `make tools`, or convert on a desktop and give both files, "
            "as in: model.tflite --rtm model.rtm"
        )
    return options, own


def check_peers(
    case: Case, model: Path, inputs: Tensors, report: Report
) -> dict[type[Runtime], float]:
    """Those that run the model, and how well each agrees with librt."""
    ours, ports = programs.run(model, inputs), programs.inspect(model)["outputs"]
    cosines = {}
    for kind in peers.installed():
        if case.peer_file.suffix not in kind.suffixes:
            continue
        try:
            theirs = peers.outputs(kind, case.peer_file, inputs)
        except RuntimeError as error:
            report.notes.append(f"{kind.name} failed on {case.title}: {error}")
            continue
        cosines[kind] = peers.agreement(ours, theirs, ports)
        if cosines[kind] < peers.LEAST_COSINE:
            report.notes.append(
                f"**{kind.name} and librt disagree on {case.title}**, so their times may not be of "
                "the same work. If the input was noise, try a real one with --input."
            )
    return cosines


def measure(case: Case, rounds: int | None, report: Report) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model = case.source
        if not case.is_converted:
            print(f"Converting {case.title}", file=sys.stderr)
            model = programs.convert(case.source, Path(scratch) / "model.rtm", *case.flags)
        print(f"Timing {case.title}", file=sys.stderr)
        inputs = case.inputs_for(model)
        cosines = check_peers(case, model, inputs, report)
        report.kernel_set = programs.bench(model, inputs, "--runs", 1)["isa"]
        by_threads = []
        for threads in report.threads:
            ours = contextlib.nullcontext(turns.librt_turn(model, inputs, threads))
            theirs = [turns.peer_turn(kind, case.peer_file, inputs, threads) for kind in cosines]
            by_threads.append(turns.take_turns([ours, *theirs], rounds))

    librt, *others = zip(*by_threads, strict=True)
    measured = [Result.of(LIBRT, case.setting, librt, None)]
    for (kind, cosine), samples in zip(cosines.items(), others, strict=True):
        measured.append(Result.of(kind.name, case.peer_setting, samples, cosine))
    report.rows += results.model_rows(Heading(case.title, "{:.4f}"), measured, report.threads)


def show(report: Report, facts: dict[str, str]) -> None:
    version = programs.call("rt", "--version").strip()
    facts["Kernel set"] = report.kernel_set
    facts["Versions"] = ", ".join([version, *(kind.release() for kind in peers.installed())])
    print()
    for name, fact in facts.items():
        print(f"- {name}: {fact}")
    print("\nTimes and ratios are by thread count. A ratio is a peer's time over librt's, and in")
    print(
        "librt's own row the fastest peer's. The cosine compares a peer's outputs with librt's.\n"
    )
    print_markdown([results.column_names(report.threads, "cosine"), *report.rows])


def main() -> None:
    options, own = parse_options()
    report, failed = Report(options.threads), False
    first_temperature = machine.temperature(ROOT)
    for wanted in [*options.models, *own]:
        # A model that fails must not cost the times of the others.
        try:
            if case := wanted if isinstance(wanted, Case) else cases.STANDARD[wanted]():
                measure(case, options.rounds, report)
            else:
                report.notes.append(f"`{wanted}` was skipped, since it needs RT_TEST_DATA.")
        except (RuntimeError, OSError) as error:
            print(f"error: {str(error).strip()}", file=sys.stderr)
            failed = True
    if report.rows:
        show(report, machine.describe(ROOT, first_temperature))
        report.notes += peers.hints()
    if report.notes:
        print("", *(f"- {note}" for note in report.notes), sep="\n")
    sys.exit(failed or not report.rows)


if __name__ == "__main__":
    main()
