"""The table of docs/models.md."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.report import cpu_name
from benchmarks.zoo.entry import Measure, runtime_of
from benchmarks.zoo.trial import Trial

PAGE = Path(__file__).parents[2] / "docs/models.md"
# The program owns the rest of the page.
HEADING = "## Results\n"
COLUMNS = ("Model", "From", "Converts", "Float error", "Error", "int8", "ms", "Speed", "Command")


def marked(text: str, holds: bool) -> str:
    return text if holds else f"**{text}** (!)"


def error_cell(error: float | None, measure: Measure, digits: int) -> str:
    if error is None:
        return ""
    return marked(f"{measure.name} {error:.{digits}g}", error <= measure.bound)


def row_of(trial: Trial) -> str:
    entry, found = trial.entry, trial.findings
    speed = found.run_ms and found.reference_ms and found.reference_ms / found.run_ms
    command = f"convert {entry.source().name} -o m.rtm {entry.flags}".strip()
    cells = [
        trial.name,
        entry.origin,
        marked("no", False) if found.refusal else "" if found.error is None else "yes",
        error_cell(found.float_error, entry.float_measure, 1),
        error_cell(found.error, entry.measure, 2),
        "" if found.int8_share is None else f"{found.int8_share:.0%}",
        f"{found.run_ms:.3g}" if found.run_ms else "",
        marked(f"{speed:.2f}", speed >= 1) if speed else "",
        f"`{command}`",
    ]
    return f"| {' | '.join(cells)} |"


def table_of(trials: Sequence[Trial]) -> str:
    releases = sorted({runtime_of(trial.entry.source()).release() for trial in trials})
    lines = [
        f"On {cpu_name()}, beside {' and '.join(releases)}.",
        "",
        f"| {' | '.join(COLUMNS)} |",
        "|---|---|---|---|---|--:|--:|--:|---|",
        *map(row_of, trials),
    ]
    return "\n".join(lines) + "\n"


def write_page(trials: Sequence[Trial]) -> None:
    introduction = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    PAGE.write_text(f"{introduction}{HEADING}\n{table_of(trials)}", encoding="utf-8")
