"""The speed benchmark's arithmetic, and its turns."""

from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal

from benchmarks import chart, results, scaling, turns
from benchmarks.accuracy import scores
from benchmarks.results import Heading, Measurement, Result
from benchmarks.runtimes import OnnxRuntime
from benchmarks.scaling import Cost

HEADINGS = {
    "net": Heading("A <net>", "{:.0%}"),
    "alone": Heading("Alone", "{:.0%}"),
    "skipped": Heading("Skipped", "{:.0%}"),
}
MEASUREMENT = Measurement(
    ["CPU"],
    [1, 2],
    {
        "net": [
            Result("librt", "ours", [2, 1.25], 0.5, 1e6, 0.9),
            Result("Fast", "parallel", [4, 1], 20, 3e6, 0.7),
            Result("Fast", "serial", [3, 3], 10, 2e6, 0.8),
            Result("Slow", "only", [8, 5], 300, 4e6, None),
        ],
        "alone": [Result("librt", "ours", [1, 1], 1, 0, None)],
    },
)


def test_the_table_sets_librt_against_each_peers_best():
    assert ["|".join(row) for row in results.table(MEASUREMENT, HEADINGS)[1:]] == [
        "A <net>|librt, ours|2.00|1.25|1.50|0.80|90%|0.500|1.0",
        "|Fast, serial|3.00|1.00|1.50|0.80|80%|10.0|2.0",
        "|Slow, only|8.00|5.00|4.00|4.00|-|300|4.0",
        "Alone|librt, ours|1.00|1.00|-|-|-|1.00|0.0",
    ]


def test_a_saved_measurement_is_drawn_to_scale(tmp_path):
    MEASUREMENT.save(tmp_path / "saved.json")
    drawing = ElementTree.fromstring(
        chart.draw(Measurement.load(tmp_path / "saved.json"), HEADINGS)
    )
    words = list(drawing.itertext())
    assert "A <net>" in words
    assert "Alone" not in words
    *_, one, two = (float(bar.get("width")) for bar in drawing.findall("{*}rect"))
    assert one / two == pytest.approx(1.5 / 0.8)


def test_a_peer_takes_turns_in_its_own_process(tmp_path):
    inputs, weights = {"x": normal(1, 1024)}, normal(1024, 2048)
    graph = Graph([node("MatMul", ["x", "w"], ["y"])], inputs, {"w": weights})
    onnx.save(graph.model(), tmp_path / "model.onnx")
    with turns.peer_turn(OnnxRuntime, tmp_path / "model.onnx", inputs, 2) as turn:
        for sample in (turn(), turn()):
            assert min(sample.run_ms, sample.load_ms) > 0
            assert sample.private_bytes >= weights.nbytes

    missing = turns.peer_turn(OnnxRuntime, tmp_path / "missing.onnx", inputs, 1)
    with pytest.raises(RuntimeError, match="ONNX Runtime failed"), missing:
        pass


def test_growth_is_judged_by_each_types_own_work():
    plain = {"Linear": Cost(ms=9, work=100), "Attention": Cost(ms=1, work=1)}
    longer = {"Linear": Cost(ms=90, work=1000), "Attention": Cost(ms=100, work=100)}
    assert scaling.growth(longer, plain)[0] == 1
    assert scaling.growth(longer | {"Pad": Cost(ms=95, work=1)}, plain) == (1.5, "Pad")


def test_embeddings_are_pooled_before_they_are_compared():
    expected = np.array([[[[1, 0], [0, 1]]], [[[1, 0], [1, 0]]]], np.float32)
    actual = np.array([[[[0, 5], [5, 0]]], [[[3, 4], [3, 4]]]], np.float32)
    assert scores.embeddings([actual], [expected]).share == pytest.approx((1 + 0.6) / 2)
