"""The task that `convert` finds in a model's outputs, and --task."""

from pathlib import Path

import numpy as np
import pytest
import tflite_graphs
from flatbuffers import flexbuffers
from image_models import attempt, convert, dense, giving, pooled
from onnx_graphs import Graph, node, normal

SIDE = 96
SOFTMAX = ("Softmax", {"axis": 1})
CHANNELS_LAST = ("Transpose", {"perm": [0, 2, 3, 1]})


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def uniform(*shape, low=0.0, high=1.0):
    return np.random.default_rng(shape).uniform(low, high, shape)


def anchors(each=1):
    """Centres and sizes as fractions, along the rows of three grids."""
    grids = [(np.arange(cells) + 0.5) / cells for cells in (12, 6, 3)]
    centres = [(x, y) for grid in grids for _ in range(each) for y in grid for x in grid]
    return np.hstack([centres, uniform(len(centres), 2, low=0.05, high=0.4)])


def corners(boxes):
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def rows(boxes, scores):
    return np.hstack([boxes, uniform(len(boxes), scores)])[None]


def planes(boxes, scores):
    return rows(boxes, scores).transpose(0, 2, 1)


def best(boxes):
    return np.dstack([rows(boxes[:20], 1), np.arange(20)[None, :, None] % 3])


def exclusive(count, classes, background):
    scores = uniform(1, count, classes, high=0.02)
    scores[..., background] = 1
    return scores / scores.sum(-1, keepdims=True)


def queries(classes, last):
    logits = uniform(1, 30, classes, low=-9, high=-1)
    logits[..., -1] += last
    return giving(logits=logits, pred_boxes=uniform(1, 30, 4))


def turned(graph):
    """Adds a sine of the image, which changes no value."""
    graph.nodes[0].input[0] = "sine"
    graph.nodes.insert(0, node("Sin", ["x"], ["sine"]))
    return graph


BOXES = anchors()
COUNT = len(BOXES)

# A model, and some of the keys that it must get.
RECOGNIZED = {
    "softmax": (pooled(5, "Softmax"), "layout=classes activation=none"),
    "log-softmax": (pooled(5, "LogSoftmax"), "layout=classes activation=softmax"),
    "named logits": (pooled(5, name="logits"), "layout=classes activation=softmax"),
    "named sigmoid": (pooled(5, "Sigmoid", name="probs"), "layout=classes activation=none"),
    "ImageNet": (pooled(1000), "layout=classes activation=softmax"),
    "ImageNet, not flattened": (dense(1000, "Relu", "GlobalAveragePool"), "activation=softmax"),
    "planes of logits": (dense(21), "layout=chw activation=softmax"),
    "coarse logits": (dense(3, name="logits", stride=4), "layout=chw activation=softmax"),
    "planes of probabilities": (dense(2, SOFTMAX), "layout=chw activation=none"),
    "channels last": (dense(3, CHANNELS_LAST, "Softmax"), "layout=hwc activation=none"),
    "ids": (dense(3, ("ArgMax", {"axis": 1, "keepdims": 0})), "layout=ids output.classes=y"),
    "mask": (dense(1, "Sigmoid", name="mask"), "layout=foreground activation=none"),
    "mask of logits": (dense(1, name="mask"), "layout=foreground activation=sigmoid"),
    "YOLOv8": (
        giving(y=planes(BOXES * SIDE, 3)),
        "layout=yolov8 coordinates=pixels box_format=cxcywh nms=yes",
    ),
    "YOLOv8 in fractions": (giving(y=planes(BOXES, 3)), "layout=yolov8 coordinates=fractions"),
    "YOLOv8 with corners": (giving(y=planes(corners(BOXES) * SIDE, 3)), "box_format=xyxy"),
    "YOLOv8 in rows": (giving(y=rows(BOXES * SIDE, 80)), "layout=yolov8-rows"),
    "YOLOv8 with masks": (
        giving(
            y=np.hstack([planes(BOXES * SIDE, 3), normal(1, 32, COUNT)]),
            prototypes=normal(1, 32, 24, 24),
        ),
        "layout=yolov8 class_count=3 output.boxes=y",
    ),
    "YOLOv5": (giving(y=rows(anchors(3) * SIDE, 4)), "layout=yolov5 coordinates=pixels"),
    "YOLOv5 of one class": (giving(y=rows(anchors(3) * SIDE, 2)), "layout=yolov5"),
    "YOLOv6": (giving(y=rows(BOXES * SIDE, 81)), "layout=yolov5"),
    "end to end": (
        giving(y=best(corners(BOXES) * SIDE)),
        "layout=yolo-end-to-end box_format=xyxy coordinates=pixels nms=no",
    ),
    "RT-DETR": (
        giving(y=best(BOXES)),
        "layout=yolo-end-to-end box_format=cxcywh coordinates=fractions",
    ),
    "SSD": (
        giving(a=exclusive(COUNT, 3, 0), b=corners(BOXES)[None]),
        "layout=ssd background=first box_format=xyxy output.scores=a output.boxes=b",
    ),
    "SSD with y first, and three classes": (
        giving(b=corners(BOXES)[None][..., [1, 0, 3, 2]], a=exclusive(COUNT, 4, -1)),
        "layout=ssd background=last box_format=yxyx output.scores=a",
    ),
    "SSD with sigmoids": (
        giving(a=uniform(1, COUNT, 3), b=corners(BOXES)[None] * SIDE),
        "layout=ssd background=none coordinates=pixels",
    ),
    "torchvision": (
        giving(a=corners(BOXES)[:9] * SIDE, b=np.arange(9), c=uniform(9)),
        "layout=ssd-postprocessed box_format=xyxy coordinates=pixels output.classes=b",
    ),
    "DETR": (queries(7, last=15), "layout=detr activation=softmax background=last"),
    "DETR for COCO": (queries(92, last=0), "layout=detr activation=softmax background=last"),
    "DETR with sigmoids": (queries(7, last=0), "layout=detr activation=sigmoid background=none"),
}

AMBIGUOUS = {
    "an embedding": pooled(128),
    "a named embedding": pooled(1000, name="image_embeds"),
    "a box": pooled(4, "Sigmoid"),
    "a number": pooled(1),
    "depth": dense(1, "Relu"),
    "disparity": dense(1, "Sigmoid"),
    "a picture": dense(3),
    "super-resolution": dense(12, ("DepthToSpace", {"blocksize": 2})),
    "flow": dense(2),
    "heatmaps": dense(17, stride=4),
    "features": dense(64, "Relu"),
    "text": giving(y=exclusive(25, 37, 0)),
    "tokens": giving(y=normal(1, 37, 64)),
    "YOLOX's offsets": giving(y=rows(normal(COUNT, 4), 81)),
    "rows that may have an objectness": giving(y=rows(BOXES * SIDE, 4)),
    "rotated boxes": giving(y=np.hstack([planes(BOXES * SIDE, 3), normal(1, 1, COUNT)])),
    "boxes with small angles": turned(giving(y=planes(BOXES * SIDE, 4))),
    "SSD's offsets": giving(scores=exclusive(COUNT, 3, 0), boxes=normal(1, COUNT, 4)),
    "two heads": giving(age_logits=normal(1, 8), gender_logits=normal(1, 2)),
    "no image": Graph([node("Softmax", ["x"], ["logits"])], {"x": normal(1, 10)}),
}


def assert_has(task, settings):
    expected = dict(setting.split("=") for setting in settings.split())
    assert {key: task.get(key) for key in expected} == expected


@pytest.mark.parametrize("name", RECOGNIZED)
def test_recognized(name):
    graph, settings = RECOGNIZED[name]
    converted = convert(graph)
    assert_has(converted.task, settings)
    # The summary gives the flag that would state the same.
    [line] = (line for line in converted.summary.splitlines() if line.startswith("  task: "))
    assert convert(graph, "--task", line.split("--task ")[1]).metadata == converted.metadata
    assert convert(graph, "--task", converted.metadata["task"]).metadata == converted.metadata
    assert convert(graph, "--task", "none").metadata == {}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_no_task_is_better_than_a_wrong_one(name):
    assert convert(AMBIGUOUS[name]).metadata == {}


@pytest.mark.parametrize(
    ("name", "flag", "settings"),
    [
        ("an embedding", "classify", "layout=classes activation=softmax"),
        ("an embedding", "classify,activation=sigmoid", "activation=sigmoid"),
        ("a number", "classify", "activation=sigmoid"),
        ("a box", "classify", "activation=none"),
        ("disparity", "segment", "layout=foreground activation=none"),
        ("a picture", "segment", "layout=chw activation=softmax"),
        ("two heads", "classify,output.scores=gender_logits", "output.scores=gender_logits"),
        ("rows that may have an objectness", "yolov5", "layout=yolov5 coordinates=pixels"),
        ("rotated boxes", "yolov8,class_count=3", "layout=yolov8 class_count=3"),
    ],
)
def test_stated(name, flag, settings):
    assert_has(convert(AMBIGUOUS[name], "--task", flag).task, settings)


def test_a_stated_layout_still_has_its_other_settings_measured():
    logits = giving(y=np.hstack([BOXES.T[None], 4 * normal(1, 3, COUNT)]))
    assert_has(convert(logits, "--task", "yolov8,activation=sigmoid").task, "coordinates=fractions")
    assert_has(convert(queries(7, last=15), "--task", "ssd").task, "activation=softmax")


@pytest.mark.parametrize(
    ("graph", "count", "settings"),
    [
        (pooled(7), 7, "layout=classes"),
        (dense(3), 3, "layout=chw"),
        (AMBIGUOUS["rows that may have an objectness"], 3, "layout=yolov5"),
        (AMBIGUOUS["rows that may have an objectness"], 4, "layout=yolov8-rows"),
        (RECOGNIZED["SSD"][0], 2, "background=first"),
        (RECOGNIZED["SSD with sigmoids"][0], 2, "background=first"),
        (giving(y=planes(BOXES * SIDE, 5), road=normal(1, 2, 24, 24)), 5, "layout=yolov8"),
        (queries(7, last=0), 6, "activation=softmax background=last"),
    ],
)
def test_labels_settle_the_task_and_fit_it(graph, count, settings):
    Path("labels.txt").write_text("\n".join("abcdefg"[:count]))
    converted = convert(graph, "--labels", "labels.txt")
    assert_has(converted.task, settings)
    assert converted.warnings == ""


@pytest.mark.parametrize(
    ("name", "flag", "status", "words"),
    [
        ("a box", "find", 2, "write classify, detect, segment or none"),
        ("a box", "classify,", 2, "is no setting"),
        ("a box", "classify,activation=relu", 2, "one of none, softmax, sigmoid"),
        ("a box", "classify,layout=detr", 2, "belongs to detect"),
        ("a box", "detect,class_count=0", 2, "positive"),
        ("a box", "detect", 1, "no output looks like decoded boxes"),
        ("a box", "classify,output.scores=z", 1, "no output 'z'. The model's outputs are 'y'"),
        ("a box", "chw", 1, "needs scores [C, H, W]"),
        ("YOLOX's offsets", "detect", 1, "no output looks like decoded boxes"),
        ("two heads", "classify", 1, "or --task classify,output.scores=gender_logits"),
        ("rows that may have an objectness", "detect", 1, "--task detect,layout=yolov5 or"),
        ("no image", "classify", 1, "one image input"),
    ],
)
def test_refused(name, flag, status, words):
    result = attempt(AMBIGUOUS[name], "--task", flag)
    assert result.returncode == status
    assert words in result.stderr
    assert not Path("model.rtm").exists()


def test_tflite_detection_postprocess(tmp_path):
    tensor, make = tflite_graphs.Tensor, tflite_graphs.Node
    image = tensor(normal(1, 8, 8, 3), fed=True)
    heads = [make("RESHAPE", x, [1, 48, 4]) for x in (image, make("LOGISTIC", image))]
    settings = {"max_detections": 6, "max_classes_per_detection": 1, "num_classes": 3}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
    settings |= {f"{axis}_scale": 10.0 for axis in "yxhw"}
    boxes, classes, scores, count = outputs = [tensor() for _ in range(4)]
    last = make(
        "TFLite_Detection_PostProcess",
        *heads,
        np.float32(BOXES[:48]),
        custom=flexbuffers.Dumps(settings),
        out=outputs,
    )
    # TensorFlow 2 lists them in this order.
    source = tflite_graphs.Model(([image], [last], [scores, boxes, count, classes])).write(tmp_path)
    task = convert(source).task
    assert_has(task, "layout=ssd-postprocessed box_format=yxyx coordinates=fractions")
    roles = [task[f"output.{role}"] for role in ("boxes", "classes", "scores", "count")]
    assert roles == [output.table.name for output in outputs]


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("models/ultraface_version-RFB-320.onnx", "layout=ssd background=first box_format=xyxy"),
        ("models/shufflenet-v2-12-int8.onnx", "layout=classes activation=softmax"),
        ("tiny/vww_96_int8.tflite", "layout=classes activation=none"),
    ],
)
def test_trained_models(file, settings, data):
    assert_has(convert(data / file).task, settings)
