"""The lines that end a conversion, and the page that --report writes."""

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal
from tiny_decoder import write_tiny_decoder

from benchmarks import programs

WIDTH = 32
CHARTS = {"Sensitivity", "Error so far", "Weight error", "The arena over time"}
DATA = ("--calibration", "samples.npz")


class Parser(HTMLParser):
    """Makes a tree, and fails on a tag that is not closed in order."""

    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("samples.npz", x=normal(64, WIDTH))
    save_chain(["first", "second", "third"])
    return tmp_path


def save_chain(names, output="y", activation="Tanh"):
    """Linear layers of these names, with an activation between each two."""
    nodes, weights, last = [], {}, "x"
    for index, name in enumerate(names):
        weights[f"w{index}"] = normal(WIDTH, WIDTH, seed=index) / np.float32(WIDTH**0.5)
        nodes += [node("MatMul", [last, f"w{index}"], [f"h{index}"], name=name)]
        last = f"a{index}"
        nodes += [node(activation, [f"h{index}"], [last])]
    nodes[-1] = node("Identity", nodes[-1].input, [output])
    onnx.save(Graph(nodes, {"x": normal(1, WIDTH)}, weights).model(), "net.onnx")


def convert(*flags, source="net.onnx"):
    """The summary, and the page as a tree."""
    printed = programs.call("convert", source, "-o", "net.rtm", "--report", "net.html", *flags)
    parser = Parser()
    parser.feed(Path("net.html").read_text(encoding="utf-8"))
    return printed[printed.index("Wrote") :], parser.tree.close()


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def table(page, name):
    """The rows, each from the title of a column to the text under it."""
    titles = [text(cell) for cell in page.iterfind(f".//table[@id='{name}']//th")]
    rows = page.iterfind(f".//table[@id='{name}']/tbody/tr")
    return [dict(zip(titles, map(text, row), strict=True)) for row in rows]


def charts(page):
    return {chart.get("aria-label"): chart for chart in page.iter("svg")}


def assert_drawn_within_bounds(page):
    for chart in page.iter("svg"):
        _, _, right, bottom = map(float, chart.get("viewbox").split())
        for box in chart.iter("rect"):
            x, y, width, height = (float(box.get(key)) for key in ("x", "y", "width", "height"))
            assert 0 <= x < x + width <= right
            assert 0 <= y < y + height <= bottom


def test_the_summary_gives_the_figures_of_the_file():
    summary, page = convert("--keep-float", "second", "--max-error", "0.1")
    lines = summary.splitlines()
    assert re.fullmatch(
        r"  against the source model, on \d+ generated samples: noise .*:", lines[4]
    )
    assert re.fullmatch(r"    y: values, relative RMS .*% \(at most 10%\), plain RMS .*%", lines[5])
    assert lines[:4] + lines[6:] == [
        "Wrote net.rtm",
        f"  size: {Path('net.rtm').stat().st_size / 1000:.1f} kB",
        f"  arena: {programs.inspect('net.rtm')['arena_bytes']} B",
        "  multiply-adds in int8: 66.7%",
        "  report: net.html",
    ]
    layers = table(page, "layers")
    assert [row["Layer"] for row in layers] == ["first Linear", "second Linear", "third Linear"]
    assert layers[1]["Precision, and why"] == "float named by --keep-float"
    assert set(charts(page)) == CHARTS


def test_the_stated_error_is_what_new_samples_show():
    summary, page = convert(*DATA, "--max-error", "0.5")
    [output] = table(page, "outputs")
    assert re.search(r"on \d+ held-out samples:\n", summary)
    assert f"    y: {output['Error']}, {output['Other figures']}\n" in summary
    [stated] = re.findall(r"relative RMS (.*)% \(at most 50%\)", output["Error"])
    assert "more precision" not in summary

    expected = fresh = normal(40, WIDTH, seed=9)
    for index, weights in enumerate(onnx.load("net.onnx").graph.initializer):
        expected = (np.tanh(expected) if index else expected) @ onnx.numpy_helper.to_array(weights)
    actual = np.concatenate([programs.run("net.rtm", {"x": row[None]})[0] for row in fresh])
    error = np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()
    assert float(stated) / 100 == pytest.approx(error, rel=0.35)

    assert set(charts(page)) == CHARTS
    assert all(row["Input range"] and row["Clipped"] for row in table(page, "layers"))
    assert_drawn_within_bounds(page)


def test_the_error_of_a_layer_that_gives_bytes_is_in_real_units():
    save_chain(["first", "second", "third"], activation="Relu")
    _, page = convert(*DATA, "--quantize", "static")
    # Rounding normal values to 8 bits costs about 1%, and the weights about as much again.
    errors = [float(row["Error so far"]) for row in table(page, "layers")]
    assert 0.005 < errors[0] < errors[2] < 0.1
    assert errors[1] < 0.1


def test_the_summary_gives_the_range_of_the_calibration_data():
    samples = normal(64, WIDTH)
    samples[0, :2] = -7, 250
    np.savez("samples.npz", x=samples)
    summary, _ = convert(*DATA)
    assert "calibrated on arrays as they are" in summary
    assert "    x: from -7 to 250\n" in summary


def test_too_few_samples_are_not_called_held_out():
    np.savez("samples.npz", x=normal(2, WIDTH))
    summary, page = convert(*DATA)
    for said in (summary, text(page)):
        assert "the 2 calibration samples (too few to hold any out)" in said


def test_layers_that_got_more_precision_are_named():
    summary, page = convert(*DATA, "--max-error", "0")
    assert "given more precision, 3 of 3 layers:\n    first: float\n" in summary
    assert all("--max-error" in row["Precision, and why"] for row in table(page, "layers"))


def test_the_summary_stays_short_for_many_layers():
    save_chain([f"layer{index}" for index in range(12)])
    summary, _ = convert(*DATA, "--max-error", "0")
    assert "12 of 12 layers" in summary
    assert summary.endswith("    and 8 more\n  report: net.html\n")


def test_a_report_does_not_change_the_model():
    convert(*DATA)
    plain = programs.convert("net.onnx", Path("plain.rtm"), *DATA)
    assert plain.read_bytes() == Path("net.rtm").read_bytes()


def test_a_decoder_s_share_does_not_depend_on_its_context(folder):
    write_tiny_decoder(folder)
    for context in (128, 2048):
        summary, page = convert("--context", context, source=folder)
        assert "multiply-adds in int8: 100.0% outside attention" in summary
        assert "100.0% in int8" in programs.call("rt", "inspect", "net.rtm")
        assert f"all {context} tokens" in text(page)


@pytest.mark.parametrize("flags", [(), ("--quantize", "none")])
def test_the_map_shows_the_arena_of_the_file(flags):
    _, page = convert(*flags)
    facts = programs.inspect("net.rtm")
    chart = charts(page)["The arena over time"]
    tooltips = [text(box) for box in chart.iter("rect")]
    assert tooltips[0].startswith(f"input x float32 [1, {WIDTH}] {4 * WIDTH} bytes")
    places = [re.search(r"(\d+) bytes at (\d+), steps (\d+) to (\d+)", tip) for tip in tooltips]
    boxes = [tuple(map(int, place.groups())) for place in places]
    assert max(size + offset for size, offset, _, _ in boxes) == facts["arena_bytes"]
    steps = range(len(facts["operators"]))
    live = [sum(size for size, _, first, last in boxes if first <= at <= last) for at in steps]
    assert max(live) == facts["arena_lower_bound_bytes"]
    assert f"lower bound, {max(live)} B" in text(chart)
    assert len(table(page, "layers")) == 3
    assert_drawn_within_bounds(page)


def test_a_model_that_arrived_quantized_says_so():
    nodes = [
        node("QuantizeLinear", ["x", "scale"], ["q"]),
        node("DequantizeLinear", ["q", "scale"], ["real"]),
        node("DequantizeLinear", ["w", "scale"], ["weights"]),
        node("MatMul", ["real", "weights"], ["y"], name="product"),
    ]
    constants = {"scale": np.float32(0.1), "w": (20 * normal(WIDTH, 8)).astype(np.int8)}
    onnx.save(Graph(nodes, {"x": normal(1, WIDTH)}, constants).model(), "net.onnx")
    summary, page = convert()
    assert "multiply-adds in int8: 100.0%" in summary
    assert [row["Precision, and why"].split()[0] for row in table(page, "layers")] == ["source"]


def test_a_model_without_layers_has_a_page():
    graph = Graph([node("Identity", ["x"], ["y"])], {"x": normal(1, WIDTH)})
    onnx.save(graph.model(), "net.onnx")
    summary, page = convert(*DATA)
    assert "multiply-adds" not in summary
    assert set(charts(page)) == {"The arena over time"}
    assert_drawn_within_bounds(page)


def test_two_thousand_layers_are_all_there():
    save_chain([f"layer{index}" for index in range(2000)])
    _, page = convert("--quantize", "dynamic")
    assert len(table(page, "layers")) == 2000
    assert len(list(charts(page)["Weight error"].iter("rect"))) == 2000
    assert Path("net.html").stat().st_size < 5e6
    assert_drawn_within_bounds(page)


@pytest.mark.parametrize("odd", [np.nan, np.inf, 3e38])
def test_figures_that_are_not_finite_do_not_break_the_drawing(odd):
    samples = normal(64, WIDTH)
    samples[:, :2] = odd, -odd
    np.savez("samples.npz", x=samples)
    _, page = convert(*DATA)
    assert_drawn_within_bounds(page)
    for element in page.iter():
        assert not re.search("nan|inf", element.get("style", "") + element.get("d", ""), re.I)


def test_names_stay_text():
    markup = "</title><script>f('&amp;', \"{}\")</script><img src=x> 層"
    names = [markup, "a\x1b[2Jb\x9bc\nd\u202ee", "bad????bytes", "start" + "é" * 99999 + "end"]
    save_chain(names, output="<b>\x1b]0;\x07")
    source = Path("<i>'.onnx")
    source.write_bytes(Path("net.onnx").read_bytes().replace(b"????", b"\xff\xc0\x80\xe2"))
    summary, page = convert(*DATA, "--max-error", "0", source=source)

    shown = [row["Layer"].removesuffix(" Linear") for row in table(page, "layers")]
    assert shown[:3] == [markup, "a?[2Jb?c?d?e", "bad???bytes"]
    assert re.fullmatch(r"starté{9,200}\.\.\.é{9,200}end", shown[3])
    assert table(page, "outputs")[0]["Output"] == "<b>?]0;?"
    assert text(page.find(".//h1")) == source.name
    assert all(line.isprintable() and len(line) < 100 for line in summary.split("\n"))

    # The page loads nothing and runs nothing.
    assert not {"script", "img", "link", "iframe"} & {element.tag for element in page.iter()}
    assert all(link.get("href").startswith("#") for link in page.iter("a"))
    assert "url(" not in text(page.find(".//style"))


def test_a_refusal_sends_no_control_character_to_the_terminal():
    graph = Graph([node("Odd\x1b[2J", ["x"], ["y"])], {"x": normal(1)})
    assert "Odd?[2J" in graph.refusal()


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--report", "./net.onnx"], 2, "replace the model"),
        (["--report", "link.html"], 2, "replace the model"),
        (["--report", "./net.rtm"], 2, "replace the output"),
        (["--report", "samples.npz"], 2, "replace the calibration data"),
        (["--report", ""], 2, "--report"),
        (["--report", "absent/net.html"], 1, "absent/net.html"),
        (["--report", "."], 1, "not a folder"),
        (["--report", "long" * 99], 1, "too long"),
        (["--report", "net.html", "--keep-float", "fourth"], 1, "fourth"),
    ],
)
def test_a_failure_comes_early_and_leaves_no_file(flags, code, words, folder):
    (folder / "link.html").symlink_to("net.onnx")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = programs.attempt("convert", "net.onnx", "-o", "net.rtm", *DATA, *flags)
    assert (result.returncode, result.stdout) == (code, "")
    assert words in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("targets", [("net.rtm", "/dev/full"), ("/dev/full", "net.html")])
def test_a_full_disk_under_one_file_leaves_neither(targets, folder):
    before = sorted(folder.iterdir())
    result = programs.attempt("convert", "net.onnx", "-o", targets[0], "--report", targets[1])
    assert result.returncode == 1
    assert sorted(folder.iterdir()) == before
