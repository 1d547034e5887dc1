"""Preprocessing and labels from a model's metadata, and from the hub files beside it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tflite_graphs
from image_models import attempt, convert, dense, giving, metadata_of, pooled, save
from onnx_graphs import Graph, node, normal
from PIL import Image

from benchmarks import programs

BILINEAR = Image.Resampling.BILINEAR
NAMES = {0: "person", 1: "men's shoe", 2: "café, or bar"}
LABELS = "\n".join(NAMES.values())
PROCESSOR = {"size": 32, "image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.6, 0.7]}
CONFIG = {"architectures": ["ViTForImageClassification"], "hidden_size": 8, "id2label": NAMES}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def photo():
    noise = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    image = Image.fromarray(noise).resize((640, 480), BILINEAR)
    image.save("photo.png")
    return image


def run_photo(model):
    programs.call("rt", "run", model, "--input", "photo.png", "--output-dir", "out")
    return np.load("out/output_0.npy")


def assert_prepares(expected):
    """By the files in this folder. The pixels may be off by two steps, in each channel's range."""
    graph = Graph([node("Neg", ["pixel_values"], ["y"])], {"pixel_values": np.float32(expected)})
    assert convert(graph).warnings == ""
    step = np.ptp(expected, axis=(0, 2, 3), keepdims=True) / 200
    assert (np.abs(-run_photo("model.rtm") - expected) <= 2 * step).all()


def write_folder(config=CONFIG, processor=PROCESSOR, folder="."):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "config.json").write_text(json.dumps(config))
    Path(folder, "preprocessor_config.json").write_text(json.dumps(processor))


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("ViT", {}),
        ("ViT", {"do_rescale": False, "image_mean": [120, 110, 100], "image_std": [50, 60, 70]}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
        ("ConvNext", {}),
        ("CLIP", {}),
        ("MobileNetV2", {}),
        ("MobileViT", {"size": {"shortest_edge": 288}}),
        ("PoolFormer", {}),
        ("Levit", {}),
        ("EfficientNet", {}),
        ("Segformer", {}),
        ("RTDetr", {}),
        ("Detr", {"size": {"shortest_edge": 96, "longest_edge": 200}}),
    ],
)
def test_a_photo_is_prepared_as_transformers_does(family, options):
    import transformers

    processor = getattr(transformers, f"{family}ImageProcessor")(resample=BILINEAR, **options)
    processor.save_pretrained(".")
    assert_prepares(processor(photo(), return_tensors="pt")["pixel_values"].numpy())


@pytest.mark.parametrize(
    ("side", "cfg"),
    [
        (224, {"crop_pct": 0.95, "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}),
        (288, {"crop_pct": 0.875, "test_input_size": [3, 288, 288], "test_crop_pct": 0.95}),
        (224, {"crop_pct": 1.0, "crop_mode": "squash"}),
        (224, {}),
    ],
)
def test_a_photo_is_prepared_as_timm_does(side, cfg):
    import timm

    cfg = {"input_size": [3, 224, 224], "interpolation": "bilinear", **cfg}
    Path("config.json").write_text(json.dumps({"architecture": "net", "pretrained_cfg": cfg}))
    settings = timm.data.resolve_data_config(pretrained_cfg=cfg, use_test_size=side != 224)
    assert_prepares(timm.data.create_transform(**settings)(photo())[None].numpy())


@pytest.mark.parametrize("path", ["hub/model.onnx", "hub/onnx/model.onnx"])
def test_a_transformers_folder(path):
    write_folder(folder="hub")
    converted = convert(save(pooled(3), path))
    assert converted.warnings == ""
    assert (converted.metadata["task"], converted.metadata["labels"]) == ("classify", LABELS)
    assert converted.image.items() >= {"resize": "stretch", "mean": "0.1,0.2,0.3"}.items()
    assert "--std 0.5,0.6,0.7, from hub/preprocessor_config.json\n" in converted.summary
    assert "labels: 3, from hub/config.json\n" in converted.summary
    assert programs.inspect("model.rtm")["inputs"][0]["shape"] == [1, 3, 32, 32]
    assert convert(path, "--ignore-metadata").metadata == {}


def test_a_folder_with_an_export_names_it():
    write_folder(folder="hub")
    assert f"convert its export, {save(pooled(3), 'hub/onnx/model.onnx')}" in attempt("hub").stderr


def test_a_camera_input_and_calibration_follow_the_files_as_they_would_the_flags():
    write_folder()
    Path("photos").mkdir()
    for angle in range(4):
        photo().rotate(90 * angle).save(f"photos/{angle}.png")
    source, common = save(pooled(3)), ("--camera-input", "--calibration", "photos")
    flags = "--resize stretch --mean .1,.2,.3 --std .5,.6,.7 --labels config.json --ignore-metadata"
    files = [
        programs.convert(source, Path("model.rtm"), *common, *more).read_bytes()
        for more in ([], flags.split())
    ]
    assert files[0] == files[1]
    assert metadata_of("model.rtm")["task"] == "classify"


def test_flags_win():
    write_folder()
    Path("labels.txt").write_text("a\nb\nc")
    converted = convert(pooled(3), "--resize", "crop", "--labels", "labels.txt")
    assert (converted.image["resize"], converted.metadata["labels"]) == ("crop", "a\nb\nc")
    assert "with --mean, --std from preprocessor_config.json" in converted.summary
    converted = convert(pooled(3), "--std", "0.25")
    assert converted.image.items() >= {"mean": "0,0,0", "std": "0.25,0.25,0.25"}.items()
    assert "replaces all of the normalization" in converted.warnings
    assert convert(pooled(3), "--bgr").image["mean"] == "0.3,0.2,0.1"


@pytest.mark.parametrize(
    ("changes", "graph", "task"),
    [
        ({"problem_type": "multi_label_classification"}, pooled(3), ("classes", "sigmoid")),
        ({"problem_type": "regression"}, pooled(3, name="logits"), (None, None)),
        ({"architectures": ["XForSemanticSegmentation"]}, dense(3, stride=4), ("chw", "softmax")),
        ({"architectures": ["XForDepthEstimation"]}, dense(21), (None, None)),
        ({"architectures": ["ViTModel"]}, pooled(3), (None, None)),
    ],
)
def test_the_head_of_a_configuration(changes, graph, task):
    write_folder(CONFIG | changes)
    converted = convert(graph)
    assert (converted.task.get("layout"), converted.task.get("activation")) == task
    assert converted.image["mean"] == "0.1,0.2,0.3"


@pytest.mark.parametrize(
    ("config", "processor", "words"),
    [
        (CONFIG | {"id2label": {0: "a", 1: "b"}}, PROCESSOR, "it has 2 classes"),
        (CONFIG | {"hidden_size": 768}, PROCESSOR, "it has 768 features"),
        (CONFIG, PROCESSOR | {"size": 256, "crop_size": 224}, "images of 224x224"),
        ({}, PROCESSOR | {"size": 224}, "images of 224x224"),
        ({"architecture": "a", "num_classes": 9, "pretrained_cfg": {}}, {}, "it has 9 classes"),
        (CONFIG, PROCESSOR | {"image_std": "wide"}, "'image_std'"),
        ({"architecture": "a", "num_classes": 3, "num_features": 3, "input_size": []}, {}, "head"),
        (CONFIG, {"size": 32}, "'image_mean'"),
    ],
)
def test_a_stray_or_damaged_configuration_is_left_out_with_a_warning(config, processor, words):
    write_folder(config, processor)
    converted = convert(pooled(3))
    assert converted.metadata == {}
    assert words in converted.warnings


def test_a_configuration_that_nothing_confirms_gets_a_warning():
    write_folder({})
    assert "nothing shows that preprocessor_config.json" in convert(pooled(3)).warnings


def test_files_that_describe_no_image_model_are_passed_over():
    write_folder({"vocab_size": 9, "id2label": NAMES}, {"sampling_rate": 16000})
    converted = convert(pooled(3))
    assert (converted.metadata, converted.warnings) == ({}, "")


def test_a_model_that_the_preprocessing_does_not_suit_still_converts():
    write_folder({})
    graph = Graph([node("Neg", ["pixel_values"], ["y"])], {"pixel_values": normal(1, 1, 32, 32)})
    converted = convert(graph)
    assert converted.metadata == {}
    assert "it has 3 channels" in converted.warnings


ULTRALYTICS = {"author": "Ultralytics", "stride": 32, "imgsz": [96, 96], "names": NAMES}
BEST = np.float32([[[0.5, 0.5, 0.2, 0.2, 0.9, 1]] * 30])


@pytest.mark.parametrize(
    ("metadata", "output", "resize", "task"),
    [
        ({"task": "detect"}, normal(1, 7, 189), "letterbox", {"layout": "yolov8"}),
        ({"task": "pose"}, normal(1, 22, 189), "letterbox", {"class_count": "3"}),
        ({"task": "obb"}, normal(1, 8, 189), "letterbox", None),
        ({"task": "classify"}, np.float32([[0.2, 0.3, 0.5]]), "crop", {"activation": "none"}),
        (
            {"task": "detect", "args": {"nms": True}},
            np.zeros((1, 30, 6)),
            "letterbox",
            {"layout": "yolo-end-to-end", "coordinates": "pixels"},
        ),
        (
            {"task": "detect", "head": "RTDETRDecoder"},
            BEST,
            "stretch",
            {"layout": "yolo-end-to-end", "box_format": "cxcywh", "coordinates": "fractions"},
        ),
        ({}, normal(1, 567, 8), "letterbox", {"layout": "yolov5", "coordinates": "pixels"}),
    ],
)
def test_ultralytics(metadata, output, resize, task):
    # What the model says of itself comes before the files beside it.
    write_folder()
    converted = convert(save(giving(output0=output), **ULTRALYTICS, **metadata))
    assert converted.image.items() >= {"resize": resize, "mean": "0,0,0", "std": "1,1,1"}.items()
    assert converted.metadata["labels"] == LABELS
    assert converted.metadata.get("source.task") == metadata.get("task")
    assert "from the model's Ultralytics metadata" in converted.summary
    if task is None:
        assert "task" not in converted.metadata
    else:
        assert converted.task.items() >= task.items()
    assert converted.warnings == ""


def test_a_free_size_is_the_one_that_ultralytics_exported_for():
    graph = giving(output0=normal(1, 7, 189))
    graph.axes = {"x": {2: "height", 3: "width"}}
    source = save(graph, **ULTRALYTICS | {"imgsz": [64, 96], "task": "detect"})
    for flags, height in ([], 64), (["--dim", "height=32:128"], 128):
        convert(source, *flags)
        assert programs.inspect("model.rtm")["inputs"][0]["shape"] == [1, 3, height, 96]


def test_ultralytics_packs_its_metadata_behind_a_tflite_model(tmp_path):
    image = tflite_graphs.Tensor(normal(1, 7, 8, 3), fed=True)
    source = tflite_graphs.Model([tflite_graphs.Node("RESHAPE", image, [1, 7, 24])]).write(tmp_path)
    with zipfile.ZipFile(source, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps(ULTRALYTICS | {"task": "detect"}))
    converted = convert(source)
    assert converted.metadata["labels"] == LABELS
    assert converted.task.items() >= {"layout": "yolov8", "coordinates": "fractions"}.items()


def test_tflite_metadata(data):
    source = data / "models/mobilenet_v1_0.25_128_quant.tflite"
    converted = convert(source)
    packed = zipfile.ZipFile(source).read("imagenet_labels.txt").decode()
    assert converted.metadata["labels"].splitlines() == packed.splitlines()
    assert (converted.image["resize"], converted.warnings) == ("crop", "")


def test_tflite_metadata_normalizes_a_float_input(data, tmp_path):
    """The metadata of a published model, whose mean and deviation are 127.5, on another graph."""
    published = (data / "models/mobilenet_v1_0.25_128_quant.tflite").read_bytes()
    donor = tflite_graphs.schema.ModelT.InitFromPackedBuf(published)
    [entry] = (entry for entry in donor.metadata if entry.name == b"TFLITE_METADATA")
    image = tflite_graphs.Tensor(normal(1, 8, 8, 3), fed=True)
    model = tflite_graphs.Model([tflite_graphs.Node("NEG", image)])
    model.table.buffers.append(donor.buffers[entry.buffer])
    entry.buffer = len(model.table.buffers) - 1
    model.table.metadata = [entry]
    half = "0.5,0.5,0.5"
    assert convert(model.write(tmp_path)).image.items() >= {"mean": half, "std": half}.items()

    model.table.buffers[-1].data = model.table.buffers[-1].data[:40]
    converted = convert(model.write(tmp_path))
    assert converted.metadata == {}
    assert "damaged" in converted.warnings


def test_the_commands_for_a_timm_folder_run():
    import timm
    import torch

    torch.manual_seed(0)
    model = timm.create_model("test_resnet").eval()
    # Without this, the blocks of an untrained ResNet give zeros.
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.pretrained_cfg["interpolation"] = "bilinear"
    folder = "it's a $folder"
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)

    result = attempt(folder)
    assert result.returncode == 1
    export, conversion = result.stderr.splitlines()[1:]
    path = os.pathsep.join([str(Path(sys.executable).parent), str(programs.BIN), os.defpath])
    for command in export, f"{conversion} --quantize none":
        subprocess.run(command, shell=True, check=True, env=os.environ | {"PATH": path})

    stored = metadata_of("test_resnet.rtm")
    assert stored["task"] == "classify"
    assert stored["labels"].splitlines()[:2] == [
        "tench, Tinca tinca",
        "goldfish, Carassius auratus",
    ]
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = model(transform(photo())[None]).detach().numpy()
    np.testing.assert_allclose(run_photo("test_resnet.rtm"), expected, atol=0.01 * np.ptp(expected))
