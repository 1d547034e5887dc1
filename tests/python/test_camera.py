"""--camera-input, --labels, and photos in `rt run`, against Pillow, NumPy and ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_graphs import Graph, assert_close, node, normal, run_onnxruntime
from PIL import Image, ImageOps

from benchmarks import programs
from benchmarks.accuracy import scores

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGENET = ("--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225")
PIXELS = np.random.default_rng(0).integers(0, 256, (16, 12, 14, 3), np.uint8)
ONE = PIXELS[:1]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def floats(pixels, mean=MEAN, std=STD):
    return ((pixels / 255 - mean) / std).astype(np.float32).transpose(0, 3, 1, 2)


def convolution(x, before=(), constants=None, channels=3, pads=1, **more):
    source = before[-1].output[0] if before else "x"
    nodes = [*before, node("Conv", [source, "w", "b"], ["y"], pads=[pads] * 4)]
    weights = {"w": normal(16, channels, 3, 3), "b": normal(16)}
    return Graph(nodes, {"x": x}, weights | (constants or {}), **more)


def check(graph, pixels, *flags, tolerance=1e-5):
    """Gives the types of the operators."""
    model = graph.convert(".", "--camera-input", *flags)
    expected = run_onnxruntime(graph.model(), graph.inputs)
    assert_close(programs.run(model, {"x": pixels}), expected, tolerance=tolerance)
    return [each["type"] for each in programs.inspect(model)["operators"]]


def run_photo(model, photo):
    programs.call("rt", "run", model, "--input", photo, "--output-dir", "out")
    return [np.load(file) for file in sorted(Path("out").iterdir())]


@pytest.mark.parametrize("pads", [0, 2])
@pytest.mark.parametrize("bgr", [False, True])
def test_folding_is_exact_at_the_borders_too(pads, bgr):
    graph = convolution(floats(ONE[..., ::-1] if bgr else ONE), pads=pads)
    types = check(graph, ONE, *IMAGENET, *["--bgr"] * bgr)
    assert "Binary" not in types
    assert "Slice" not in types


def test_each_layout_takes_a_batch_of_interleaved_bytes():
    x = floats(ONE)
    nhwc = [node("Transpose", ["x"], ["t"], perm=[0, 3, 1, 2])]
    check(convolution(x.transpose(0, 2, 3, 1), nhwc), ONE, *IMAGENET)
    batch = [node("Unsqueeze", ["x", "axes"], ["t"])]
    check(convolution(x[0], batch, {"axes": np.array([0])}), ONE, *IMAGENET)
    grey = convolution(floats(ONE[..., :1], 0.9, 0.3), channels=1)
    assert "Binary" not in check(grey, ONE[..., :1], "--mean", "0.9", "--std", "0.3")
    free = convolution(floats(PIXELS[:2]), axes={"x": {0: "n", 2: "h"}})
    check(free, PIXELS[:2], *IMAGENET, "--dim", "n=1:4", "--dim", "h=8:64")
    tanh = Graph([node("Tanh", ["x"], ["y"])], {"x": floats(ONE[..., ::-1])})
    check(tanh, ONE, *IMAGENET, "--bgr")


def test_a_models_own_normalization_is_folded_too():
    own = [
        node("Cast", ["x"], ["f"], to=onnx.TensorProto.FLOAT),
        node("Sub", ["mean", "f"], ["centred"]),
        node("Div", ["centred", "std"], ["t"]),
    ]
    mean, std = np.float32([MEAN, STD]).reshape(2, 3, 1, 1) * 255
    graph = convolution(ONE.transpose(0, 3, 1, 2), own, {"mean": mean, "std": std})
    assert "Binary" not in check(graph, ONE)


@pytest.mark.parametrize("mode", ["static", "dynamic"])
@pytest.mark.parametrize(("mean", "first"), [(MEAN, ["Pad"]), ((127 / 255,), [])])
def test_an_int8_convolution_reads_the_bytes(mode, mean, first):
    np.savez("data.npz", x=PIXELS)
    flags = ["--mean", ",".join(map(str, mean)), *IMAGENET[2:], "--quantize", mode]
    flags += ["--calibration", "data.npz"] if mode == "static" else []
    types = check(convolution(floats(ONE, mean)), ONE, *flags, tolerance=0.04)
    assert types == [*first, "Conv", "Transpose"]


def test_a_model_that_arrived_quantized_keeps_its_steps():
    rounding = [
        node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        node("DequantizeLinear", ["q", "scale", "zero"], ["t"]),
        node("DequantizeLinear", ["integers", "scale"], ["w"]),
        node("Conv", ["t", "w"], ["y"], pads=[1] * 4),
    ]
    integers = (normal(16, 3, 3, 3) * 20).astype(np.int8)
    constants = {"scale": np.float32(0.0213), "zero": np.uint8(117), "integers": integers}
    check(Graph(rounding, {"x": floats(ONE)}, constants), ONE, *IMAGENET)
    uniform = Graph(rounding, {"x": floats(ONE, 0.45, 0.22)}, constants)
    assert check(uniform, ONE, "--mean", "0.45", "--std", "0.22") == ["Lookup", "Conv", "Transpose"]


def test_an_int8_input_gets_the_pixels_less_128(data, converted):
    source = data / "tiny/vww_96_int8.tflite"
    pixels = np.asarray(Image.open(data / "imagenet/000.jpg").convert("RGB").resize((96, 96)))[None]
    expected = programs.run(converted(source), {"input_1_int8": (pixels ^ 128).view(np.int8)})
    for flags in ((), ("--std", "1")):
        model = converted(source, "--camera-input", *flags)
        assert_close(programs.run(model, {"input_1_int8": pixels}), expected)
        assert programs.inspect(model)["operators"][0]["type"] == "Conv"


def test_photos_bytes_and_the_sources_floats_calibrate_alike():
    Path("photos").mkdir()
    for index, pixels in enumerate(PIXELS):
        Image.fromarray(pixels).save(f"photos/{index:02}.png")
    np.savez("bytes.npz", x=PIXELS)
    np.savez("floats.npz", x=floats(PIXELS[..., ::-1]))
    graph = convolution(floats(ONE))
    flags = ("--camera-input", "--bgr", "--quantize", "static", "--calibration")
    files = {
        graph.convert(".", *flags, samples, *IMAGENET).read_bytes()
        for samples in ("photos", "bytes.npz", "floats.npz")
    }
    assert len(files) == 1
    assert "give the --mean and --std" in graph.refusal(*flags, "floats.npz")


@pytest.mark.parametrize("camera", [[], ["--camera-input"]])
def test_a_photo_is_prepared_as_the_model_says(camera):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(np.concatenate(PIXELS[:5])).resize((28, 56)).save("a.png", exif=exif)
    expected = Image.new("RGB", (14, 11), (114,) * 3)
    upright = ImageOps.exif_transpose(Image.open("a.png"))
    expected.paste(upright.resize((14, 7), Image.Resampling.BILINEAR), (0, 2))
    x = floats(np.asarray(expected)[None, ..., ::-1])
    graph = Graph([node("Neg", ["x"], ["y"])], {"x": x})
    model = graph.convert(".", *camera, *IMAGENET, "--bgr", "--resize", "letterbox")
    np.testing.assert_allclose(-run_photo(model, "a.png")[0], x, atol=1.01 / 255 / min(STD))


def classifier():
    nodes = [node("GlobalAveragePool", ["x"], ["y"])]
    Image.new("RGB", (40, 30), (51, 255, 102)).save("a.png")
    return Graph(nodes, {"x": floats(ONE)})


def test_the_best_labels_are_printed():
    Path("labels.txt").write_bytes("\ufeffred \r\ngrün\r\nsky blue\r\n\r\n".encode())
    for flags, names in ((["--labels", "labels.txt"], ["grün", "sky blue", "red"]), ([], [""] * 3)):
        model = classifier().convert(".", "--camera-input", "--task", "none", *flags)
        lines = programs.call("rt", "run", model, "--input", "a.png").split("\n")[1:-1]
        best = zip(("1.0000      1", "0.4000      2", "0.2000      0"), names, strict=True)
        assert lines == [f"     {start}  {name}".rstrip() for start, name in best]
    programs.call("rt", "bench", model, "--input", "a.png", "--runs", 1)


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (b"a\nb\n", 0, "2 labels fit no"),
        (b"\n", 1, "no labels"),
        ("a\ngrün".encode("cp1252"), 1, "not UTF-8 text in line 2"),
    ],
)
def test_odd_labels_are_named(text, code, words):
    onnx.save(classifier().model(), "net.onnx")
    Path("labels.txt").write_bytes(text)
    result = programs.attempt("convert", "net.onnx", "-o", "net.rtm", "--labels", "labels.txt")
    assert (result.returncode, words in result.stderr) == (code, True)


def test_what_takes_no_photo_says_so():
    result = programs.attempt("rt", "run", classifier().convert("."), "--input", "a.png")
    assert (result.returncode, "--camera-input" in result.stderr) == (1, True)
    model = classifier().convert(".", "--camera-input")
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:40])
    result = programs.attempt("rt", "run", model, "--input", "cut.png")
    assert (result.returncode, "'cut.png': the image is damaged" in result.stderr) == (1, True)
    text = Graph([node("Neg", ["x"], ["y"])], {"x": normal(1, 8)})
    assert "no image" in text.refusal("--camera-input")


def test_ultraface_finds_the_faces_of_the_float_pipeline(data):
    source = data / "models/ultraface_version-RFB-320.onnx"
    files = sorted((data / "imagenet").glob("*.jpg"))
    flags = ("--camera-input", "--resize", "stretch", "--mean", 127 / 255, "--std", 128 / 255)
    model = programs.convert(source, Path("faces.rtm"), *flags)
    onnxruntime.set_default_logger_severity(3)
    reference = onnxruntime.InferenceSession(source)
    kept = total = 0
    for file in files:
        photo = Image.open(file).convert("RGB").resize((320, 240), Image.Resampling.BILINEAR)
        x = floats(np.asarray(photo)[None], 127 / 255, 128 / 255)
        expected = reference.run(None, {"input": x})
        if len(scores.faces(*expected)) == 0:
            continue
        score = scores.detections(*([[y] for y in ys] for ys in (run_photo(model, file), expected)))
        kept, total = kept + score.kept, total + score.total
        if total >= 20:
            break
    print(f"{kept} of {total} faces are kept")
    assert total >= 20
    assert kept >= 0.9 * total
