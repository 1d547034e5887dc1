"""Classes, boxes and masks, from models that hand an array through."""

import numpy as np
import pytest

from tests.python.onnx_graphs import Graph, node, normal

PIXELS = np.zeros((32, 64, 3), np.uint8)


@pytest.fixture
def session_of(rt, save):
    def make(task, output):
        nodes = [node("GlobalAveragePool", ["x"], ["mean"]), node("Identity", ["given"], ["y"])]
        graph = Graph(nodes, {"x": normal(1, 3, 16, 16), "given": output}, outputs=["mean", "y"])
        options = {"camera_input": True, "resize": "crop", "labels": ["tea", "café"]}
        return rt.Session(rt.convert(save(graph), task=task, quantize="none", **options))

    return make


def test_classify(rt, session_of):
    logits = np.log(np.float32([[1, 3]]))
    session = session_of("classify,activation=softmax,output.scores=y", logits)
    frame = rt.Frame(PIXELS, "rgb")
    assert session.model.task == "classify"
    assert session.classify(frame, logits, top=10**15) == [
        rt.Prediction(1, "café", pytest.approx(0.75)),
        rt.Prediction(0, "tea", pytest.approx(0.25)),
    ]
    assert len(session.classify({"x": frame, "given": logits}, top=1)) == 1
    with pytest.raises(rt.ArgumentError, match="task is to classify"):
        session.detect(frame, logits)


def test_detect(rt, session_of):
    rows = np.float32([[[8, 8, 8, 20, 0, 0.75], [9, 8, 8, 20, 0, 0.5], [4, 4, 2, 2, 0.125, 0]]])
    session = session_of("yolov8-rows,activation=none,coordinates=pixels,output.boxes=y", rows)
    frame = rt.Frame(PIXELS, "rgb")
    assert session.detect(frame, rows) == [rt.Detection(1, "café", 0.75, (24, 0, 40, 32))]
    found = session.detect(frame, rows, threshold=0, iou=0.9)
    assert [each.probability for each in found] == [0.75, 0.5, 0.125]
    with pytest.raises(rt.ArgumentError, match="from 0 to 1"):
        session.detect(frame, rows, threshold=50)
    with pytest.raises(rt.ArgumentError, match="Frame"):
        session.detect(PIXELS[None, :16, :16], rows)


def test_segment(rt, session_of):
    ids = np.int64([[[0, 1], [1, 1]]])
    mask = session_of("ids,output.classes=y", ids).segment(rt.Frame(PIXELS, "rgb"), ids)
    expected = np.full((32, 64), rt.Mask.NO_CLASS)
    expected[:, 16:48] = ids[0].repeat(16, 0).repeat(16, 1)
    assert np.array_equal(mask.classes, expected)
    assert mask.labels == {0: "tea", 1: "café"}
