"""Classes, boxes and masks from `rt run`, against torch, torchvision and transformers.

The models hand arrays through, so that the tests choose their outputs.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from onnx_graphs import Graph, node, normal, run_onnxruntime
from PIL import Image
from torchvision.ops import batched_nms, box_convert, box_iou, clip_boxes_to_image

from benchmarks import programs

WIDTH, HEIGHT, SIDE = 200, 100, 64
# The part of the photo's plane that the input shows: left, top, width and height.
WINDOWS = {"stretch": (0, 0, 200, 100), "crop": (50, 0, 100, 100), "letterbox": (0, -50, 200, 200)}
NAMES = ["tea", "café", 'a "b"']
NO_CLASS = 65535
GREY = 100


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (WIDTH, HEIGHT), (GREY,) * 3).save("a.png")
    Path("labels.json").write_text(json.dumps(NAMES))


def uniform(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def centred_boxes(count):
    """As fractions. Some reach outside the input."""
    return torch.cat([uniform(count, 2, seed=1), 0.05 + 0.4 * uniform(count, 2, seed=2)], 1)


def model_of(task, fit="stretch", step=None, **outputs):
    """The arguments of `rt run` but for the photo. With a `step`, the outputs are int8."""
    inputs = {"x": normal(1, 3, SIDE, SIDE)}
    nodes = [node("GlobalAveragePool", ["x"], ["mean"])]
    steps = {"step": np.float32(step), "zero": np.int8(-100)} if step else {}
    constants = dict(steps)
    for role, tensor in outputs.items():
        inputs[f"given_{role}"] = np.asarray(tensor).ravel()
        constants[f"shape_{role}"] = np.array([1, *tensor.shape])
        nodes.append(node("Reshape", [f"given_{role}", f"shape_{role}"], [f"shaped_{role}"]))
        operator = "QuantizeLinear" if step else "Identity"
        nodes.append(node(operator, [f"shaped_{role}", *steps], [role]))
        task += f",output.{role}={role}"
    # The converter would judge these by what the model gives for made-up inputs.
    if "activation" not in task:
        task += ",activation=none"
    if "boxes" in outputs and "coordinates" not in task:
        task += ",coordinates=" + ("pixels" if task.startswith("yolo") else "fractions")
    graph = Graph(nodes, inputs, constants, [*outputs, "mean"])
    flags = ("--camera-input", "--resize", fit, "--labels", "labels.json", "--task", task)
    arrays = {name: array for name, array in inputs.items() if name != "x"}
    return ["run", graph.convert(".", *flags), *programs.input_flags(arrays, Path())]


def answer(model, *flags, photo="a.png"):
    return json.loads(programs.call("rt", *model, "--input", photo, "--json", *flags))


def refusal(model, *flags):
    result = programs.attempt("rt", *model, *flags)
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


def check_boxes(found, fit, corners, scores, classes, threshold, iou=None, top=300, names=NAMES):
    """`corners` are fractions of the input."""
    left, upper, width, height = WINDOWS[fit]
    boxes = corners * torch.tensor([width, height] * 2) + torch.tensor([left, upper] * 2)
    clipped = clip_boxes_to_image(boxes, (HEIGHT, WIDTH))
    keep = (scores > threshold) & (clipped[:, 2:] > clipped[:, :2]).all(1)
    boxes, clipped, scores, classes = boxes[keep], clipped[keep], scores[keep], classes[keep]
    order = scores.argsort(descending=True, stable=True)
    if iou is not None:
        ranks = -order.argsort().double()
        order = batched_nms(boxes.double(), ranks, classes, iou)
        assert len(order) < len(scores)
    order = order[:top]
    assert len(order) > 2
    assert [(box["class"], box["label"]) for box in found["boxes"]] == [
        (index, names[index]) for index in classes[order].tolist()
    ]
    probabilities = [box["probability"] for box in found["boxes"]]
    np.testing.assert_allclose(probabilities, scores[order], atol=1e-6)
    np.testing.assert_allclose([box["box"] for box in found["boxes"]], clipped[order], atol=0.011)


def corners_of(boxes):
    return box_convert(boxes, "cxcywh", "xyxy")


@pytest.mark.parametrize("activation", ["softmax", "sigmoid", "none"])
def test_classes(activation):
    logits = torch.tensor([0.25, 3, -2]) + (500 if activation == "softmax" else 0)
    expected = {"softmax": logits.softmax(0), "sigmoid": logits.sigmoid(), "none": logits}
    model = model_of(f"classify,activation={activation}", scores=logits)
    assert answer(model, "--top", 2)["classes"] == [
        {"class": i, "label": NAMES[i], "probability": pytest.approx(p, abs=1e-6)}
        for i, p in zip([1, 0], expected[activation][[1, 0]].tolist(), strict=True)
    ]
    lines = programs.call("rt", *model, "--input", "a.png").splitlines()
    assert lines[:2] == ["a.png: 200 x 100", f"  {expected[activation][1]:9.4f}      1  café"]
    assert len(lines) == 4


@pytest.mark.parametrize("fit", WINDOWS)
def test_yolov8_over_several_passes(fit):
    boxes, scores = centred_boxes(3000), uniform(3000, 3)
    model = model_of("yolov8", fit, boxes=torch.cat([boxes * SIDE, scores], 1).T)
    reference = (fit, corners_of(boxes), *scores.max(1))
    check_boxes(answer(model), *reference, 0.25, 0.45)
    found = answer(model, "--threshold", 0.1, "--iou", 0.6, "--top", 5000)
    check_boxes(found, *reference, 0.1, 0.6, 5000)


def test_yolo_rows():
    boxes, scores, more = centred_boxes(200), uniform(200, 3), uniform(200, 1, seed=3)
    model = model_of("yolov5", boxes=torch.cat([boxes * SIDE, more, scores], 1))
    check_boxes(answer(model), "stretch", corners_of(boxes), *(scores * more).max(1), 0.25, 0.45)
    task = "yolov8-rows,class_count=3,coordinates=fractions"
    model = model_of(task, boxes=torch.cat([boxes, scores, more + 1], 1))
    check_boxes(answer(model), "stretch", corners_of(boxes), *scores.max(1), 0.25, 0.45)
    best, classes = scores.max(1)
    rows = torch.column_stack([corners_of(boxes) * SIDE, best, classes])
    model = model_of("yolo-end-to-end", "letterbox", boxes=rows)
    check_boxes(answer(model), "letterbox", corners_of(boxes), best, classes, 0.25)


def test_quantized_outputs_with_many_equal_scores():
    step = 1 / 128
    rows = (torch.cat([centred_boxes(2500), uniform(2500, 3)], 1) / step).round() * step
    model = model_of("yolov8,coordinates=fractions", step=step, boxes=rows.T)
    found = answer(model, "--iou", 0.6123, "--top", 5000)
    check_boxes(found, "stretch", corners_of(rows[:, :4]), *rows[:, 4:].max(1), 0.25, 0.6123, 5000)


def test_ssd_gives_a_box_for_each_class_and_skips_the_background():
    corners, logits = corners_of(centred_boxes(100)), 4 * uniform(100, 4)
    task = "ssd,activation=softmax,background=first"
    model = model_of(task, "crop", boxes=corners, scores=logits)
    scores, classes = logits.softmax(1)[:, 1:].flatten(), torch.arange(1, 4).repeat(100)
    found, each = answer(model, "--threshold", 0.2), corners.repeat_interleave(3, 0)
    check_boxes(found, "crop", each, scores, classes, 0.2, 0.45, names=["", *NAMES])


def test_ssd_after_suppression_stops_at_its_count():
    corners, scores, classes = corners_of(centred_boxes(30)), uniform(30), torch.arange(30) % 3
    outputs = {"scores": scores, "classes": classes.float(), "count": torch.tensor(20.0)}
    model = model_of("ssd-postprocessed,box_format=yxyx", boxes=corners[:, [1, 0, 3, 2]], **outputs)
    check_boxes(answer(model), "stretch", corners[:20], scores[:20], classes[:20], 0.5)


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_detr_agrees_with_transformers(activation):
    import transformers

    softmax = activation == "softmax"
    boxes, logits = centred_boxes(40), 8 * uniform(40, 3 + softmax) - 5
    kind = transformers.DetrImageProcessor if softmax else transformers.RTDetrImageProcessor
    outputs = SimpleNamespace(logits=logits[None], pred_boxes=boxes[None])
    (expected,) = kind().post_process_object_detection(outputs, 0.5, [(1, 1)])
    model = model_of(f"detr,activation={activation}", boxes=boxes, scores=logits)
    reference = (expected[key] for key in ("boxes", "scores", "labels"))
    check_boxes(answer(model, "--top", 40), "stretch", *reference, 0.5)


def check_mask(found, fit, planes, choose, mode="bilinear"):
    left, top, width, height = WINDOWS[fit]
    seen = choose(torch.nn.functional.interpolate(planes[None], (height, width), mode=mode)[0])
    expected = np.full((HEIGHT, WIDTH), NO_CLASS)
    expected[:, left : left + width] = seen[-top : HEIGHT - top]
    mask = np.repeat(found["mask"]["classes"], found["mask"]["lengths"]).reshape(HEIGHT, WIDTH)
    # Rounding may decide a near tie either way.
    assert (mask != expected).sum() <= 2
    counts = dict(zip(*np.unique(mask[mask != NO_CLASS], return_counts=True), strict=True))
    assert {region["class"]: region["pixels"] for region in found["regions"]} == counts


@pytest.mark.parametrize("fit", WINDOWS)
@pytest.mark.parametrize("size", [(8, 16), (256, 128)])
def test_masks(fit, size):
    scores = uniform(3, *size)
    for layout, output in (("chw", scores), ("hwc", scores.permute(1, 2, 0))):
        found = answer(model_of(layout, fit, scores=output))
        check_mask(found, fit, scores, lambda planes: planes.argmax(0))
        assert all(region["label"] == NAMES[region["class"]] for region in found["regions"])


def test_masks_of_one_plane():
    ids = (3 * uniform(1, 7, 9)).long()
    found = answer(model_of("ids", "crop", classes=ids[0]))
    check_mask(found, "crop", ids.float(), lambda planes: planes[0], "nearest-exact")
    Path("labels.json").write_text('["person"]')
    logits = uniform(1, 8, 8) - 0.5
    for activation, output in (("sigmoid", logits), ("none", logits + 0.5)):
        found = answer(model_of(f"foreground,activation={activation}", scores=output))
        check_mask(found, "stretch", logits, lambda planes: planes[0] > 0)
        assert [each["label"] for each in found["regions"] if each["class"] == 1] == ["person"]


def one_box():
    return model_of("yolo-end-to-end", boxes=torch.tensor([[16, 32, 48, 48, 0.9, 0]]))


def test_a_box_as_text_and_overlay():
    model = one_box()
    text = programs.call("rt", *model, "-i", "a.png", "--overlay", "b.png", "-o", "out")
    assert text.splitlines()[1].split() == ["0.9000", "0", "50", "50", "150", "75", "tea"]
    assert np.load("out/output_0.npy").shape == (1, 1, 6)
    pixels = np.asarray(Image.open("b.png"))
    expected = np.zeros((HEIGHT, WIDTH), bool)
    expected[50:75, 50:150] = True
    expected[52:73, 52:148] = False
    expected[41:50, 50 : 51 + 6 * len("tea 90%")] = True
    assert np.array_equal((pixels != GREY).any(2), expected)
    # The bar of the T.
    assert (pixels[42, 51:56] == 0).all()
    programs.call("rt", *model, "-i", "a.png", "--overlay", "b.JPG")
    assert np.abs(np.asarray(Image.open("b.JPG", formats=["JPEG"]), int) - pixels).mean() < 2


def test_a_mask_as_overlay():
    Path("labels.json").write_text('["background", "cat"]')
    model = model_of("ids", "crop", classes=torch.tensor([[0, 1], [0, 1]]))
    text = programs.call("rt", *model, "-i", "a.png", "--overlay", "drawn/")
    assert [line.split()[0] for line in text.splitlines()[1:]] == ["25.00%", "25.00%", "50.00%"]
    cut, background, cat = np.asarray(Image.open("drawn/a.png"))[90, [10, 70, 120]]
    assert (set(cut), set(background)) == ({GREY // 2}, {GREY})
    assert len(set(cat)) > 1


def test_a_folder_goes_on_after_a_damaged_photo():
    Path("in/deep").mkdir(parents=True)
    for name, size in (("b.jpg", (64, 64)), ("deep/c.bmp", (128, 32))):
        Image.new("RGB", size).save(f"in/{name}")
    Path("in/a.png").write_bytes(Path("a.png").read_bytes()[:60])
    Path("in/notes.txt").write_text("none")
    flags = ("-i", "in", "--json", "--overlay", "drawn", "-o", "out")
    result = programs.attempt("rt", *one_box(), *flags)
    assert result.returncode == 1
    assert all(words in result.stderr for words in ("skipped 1", "'in/a.png'", "1 of 3"))
    damaged, square, wide = json.loads(result.stdout)
    assert "damaged" in damaged["error"]
    assert (square["photo"], square["boxes"][0]["box"]) == ("in/b.jpg", [16, 32, 48, 48])
    assert (wide["photo"], wide["boxes"][0]["box"]) == ("in/deep/c.bmp", [32, 16, 96, 24])
    drawn = sorted(str(file) for file in Path("drawn").rglob("*") if file.is_file())
    assert drawn == ["drawn/b.jpg", "drawn/deep/c.bmp.png"]
    assert Path("out/deep/c.bmp/output_0.npy").exists()


def test_mistakes_are_named():
    model, before = one_box(), Path("a.png").read_bytes()
    Path("empty").mkdir()
    np.save("x.npy", np.zeros((1, SIDE, SIDE, 3), np.uint8))
    assert "would replace a photo" in refusal(model, "-i", "a.png", "--overlay", ".")
    assert Path("a.png").read_bytes() == before
    assert ".png or .jpg" in refusal(model, "-i", "a.png", "--overlay", "b.gif")
    assert "give --overlay a folder" in refusal(model, "-i", ".", "--overlay", "b.png")
    assert "holds no JPEG" in refusal(model, "-i", "empty")
    assert "is for photos" in refusal(model, "-i", "x.npy", "-o", "out", "--json")
    model = model_of("classify", scores=torch.tensor([1, np.nan, 2]))
    assert "NaN" in refusal(model, "-i", "a.png", "--overlay", "b.png")
    assert not Path("b.png").exists()
    assert "no detector" in refusal(model, "-i", "a.png", "--iou", 0.5)
    plain = Graph([node("Neg", ["x"], ["y"])], {"x": normal(1, 3, 8, 8)})
    model = ["run", plain.convert(".", "--camera-input", "--task", "none")]
    assert "--task" in refusal(model, "-i", "a.png", "--json")


def test_ultraface_finds_the_faces_of_the_float_pipeline(data):
    source = data / "models/ultraface_version-RFB-320.onnx"
    flags = ("--camera-input", "--resize", "stretch", "--mean", 127 / 255, "--std", 128 / 255)
    model = programs.convert(source, Path("m.rtm"), *flags, "--quantize", "none", "--task", "ssd")
    Path("in").mkdir()
    for file in sorted((data / "imagenet").glob("*.jpg"))[200:240]:
        Path("in", file.name).symlink_to(file)
    faces = 0
    for found in answer(["run", model], "--threshold", 0.7, "--iou", 0.3, photo="in"):
        photo = Image.open(found["photo"]).convert("RGB")
        x = (np.float32(photo.resize((320, 240), Image.Resampling.BILINEAR)) - 127) / 128
        outputs = run_onnxruntime(source, {"input": x.transpose(2, 0, 1)[None]})
        scores, boxes = (torch.tensor(output[0]) for output in outputs)
        boxes = boxes * torch.tensor(photo.size * 2)
        ours = torch.tensor([box["box"] for box in found["boxes"]]).reshape(-1, 4)
        # The two resizes differ by a step, so a face near the threshold may fall either way.
        sure, possible = scores[:, 1] > 0.75, scores[:, 1] > 0.65
        kept = batched_nms(boxes[sure], scores[sure, 1], torch.zeros(int(sure.sum())), 0.3)
        clipped = clip_boxes_to_image(boxes, photo.size[::-1])
        assert (box_iou(clipped[sure][kept], ours) > 0.7).any(1).all()
        assert (box_iou(ours, clipped[possible]) > 0.95).any(1).all()
        faces += len(kept)
    assert faces >= 5
