"""Draws librt's speed over the fastest peer's as an SVG, with a bar for each thread count.

The background is left clear, and the colours are mid-tones that stand out on white and on black.
"""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle

from benchmarks.results import LIBRT, Heading, Measurement, Result, fastest, figure, ratio

INK = "#767e88"
COLOURS = ("#2f81f7", "#d9822b", "#3fa45b", "#a371f7")
WIDTH = 800
# Where the bars start, and the length of the longest.
LEFT = 190
SPAN = 330
TOP = 76
BAR = 14
GAP = 12


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{BAR - 2}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} rx="2" fill="{colour}"/>'


def legend(threads: Sequence[int]) -> Iterator[str]:
    for index, (count, colour) in enumerate(zip(threads, cycle(COLOURS))):
        x = LEFT + 100 * index
        yield box(x, TOP - 26, BAR - 2, colour)
        yield text(x + 18, TOP - 16, f"{count} thread{'s' * (count > 1)}")


def bars(results: Sequence[Result], columns: int, top: float, unit: float) -> Iterator[str]:
    for column, colour in zip(range(columns), cycle(COLOURS)):
        ours, theirs = fastest(results, column, LIBRT), fastest(results, column)
        assert ours and theirs
        our_ms, their_ms = ours.run_ms[column], theirs.run_ms[column]
        y, length = top + BAR * column, unit * their_ms / our_ms
        yield box(LEFT, y, length, colour)
        label = f"{their_ms / our_ms:.2f}\N{MULTIPLICATION SIGN}"
        yield text(LEFT + max(length, unit) + 6, y + 10, label, 'font-weight="bold"')
        yield text(LEFT + SPAN + 110, y + 10, figure(our_ms), 'text-anchor="end"')
        yield text(LEFT + SPAN + 165, y + 10, figure(their_ms), 'text-anchor="end"')
        yield text(LEFT + SPAN + 173, y + 10, theirs.runtime)


def draw(measurement: Measurement, headings: Mapping[str, Heading]) -> str:
    """Models that no peer ran are left out."""
    columns = len(measurement.threads)
    each = {h.title: measurement.results.get(name, []) for name, h in headings.items()}
    shown = {title: results for title, results in each.items() if ratio(results, 0)}
    ratios = [
        ratio(results, column) or 0 for results in shown.values() for column in range(columns)
    ]
    unit = SPAN / max([1, *ratios])
    step = BAR * columns + GAP
    bottom = TOP + step * len(shown)

    title = "Speed of librt over the fastest peer"
    parts = [
        f"<title>{title}</title>",
        text(8, 18, title, 'font-size="16" font-weight="bold"'),
        text(8, 36, f"{measurement.machine[0]}; batch 1; int8 unless marked as float"),
        *legend(measurement.threads),
        text(LEFT + SPAN + 110, TOP - 16, "librt, ms", 'text-anchor="end"'),
        text(LEFT + SPAN + 140, TOP - 16, "fastest peer, ms"),
    ]
    for index, (name, results) in enumerate(shown.items()):
        top = TOP + step * index
        parts += [
            text(LEFT - 10, top + BAR * columns / 2 + 3, name, 'font-size="13" text-anchor="end"')
        ]
        parts += bars(results, columns, top, unit)
    level = LEFT + unit
    parts += [
        f'<path d="M{level:.1f} {TOP - 6}V{bottom - 4}" stroke="{INK}" stroke-width="1.5"/>',
        text(level, bottom + 10, "as fast as the peer", 'text-anchor="middle"'),
    ]
    size = f'width="{WIDTH}" height="{bottom + 20}" viewBox="0 0 {WIDTH} {bottom + 20}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>'
    return "\n".join([opening, *parts, "</svg>\n"])
