"""What --calibration reads. Pillow and NumPy write the data, and say what it should become."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal
from PIL import Image, ImageOps

from benchmarks import programs

ORIENTATION = 0x112
NCHW = (1, 3, 24, 32)
SAMPLES = normal(20, 4, 64)


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """An empty folder within the current one."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def save_model(shape, dtype=np.float32, axes=None):
    """One product, over the input cut into rows."""
    nodes = [node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT)]
    nodes += [node("Reshape", ["floats", "rows"], ["a"]), node("MatMul", ["a", "w"], ["y"])]
    constants = {"rows": np.array([-1, 64]), "w": normal(64, 64)}
    graph = Graph(nodes, {"x": np.zeros(shape, dtype)}, constants, axes={"x": axes or {}})
    onnx.save(graph.model(), "net.onnx")


def attempt(data, *flags):
    flags = ("--quantize", "static", "--calibration", data, *flags)
    return programs.attempt("convert", *flags, "net.onnx", "-o", "net.rtm")


def convert(data, *flags):
    """The file's bytes, and the warnings."""
    result = attempt(data, *flags)
    assert result.returncode == 0, result.stderr
    warnings = result.stderr.splitlines()
    assert all(line.startswith("convert: warning: ") for line in warnings)
    return Path("net.rtm").read_bytes(), warnings


def picture(width, height, seed=0):
    """Noise at two scales, so that any shift, turn or other filter shows."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 156, (4, 4, 3), np.uint8)).resize((width, height))
    return Image.fromarray(np.array(coarse) + random.integers(0, 100, (height, width, 3), np.uint8))


def scaled(image, width, height):
    return image.resize((width, height), Image.Resampling.BILINEAR)


def nchw(image):
    return np.atleast_3d(np.asarray(image, np.float32)).transpose(2, 0, 1)[None] / 255


def assert_becomes(expected, *flags, steps=0.0):
    """The one image in the folder becomes this tensor, within so many steps of a pixel.

    The model feeds its greatest distance from the tensor, plus a step, to a layer that averages.
    Once quantized, it saturates at the distance that calibration saw.
    """
    nodes = [
        node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT),
        node("Sub", ["floats", "expected"], ["difference"]),
        node("Abs", ["difference"], ["distance"]),
        node("ReduceMax", ["distance"], ["worst"], keepdims=0),
        node("Add", ["worst", "floor"], ["a"]),
        node("MatMul", ["a", "w"], ["y"]),
    ]
    step = 1 if expected.dtype == np.uint8 else 1 / 255
    weights = 10 + normal(64, 64)
    constants = {
        "expected": expected.astype(np.float32),
        "floor": np.full((4, 64), step, np.float32),
        "w": (weights / weights.sum(axis=0)).astype(np.float32),
    }
    onnx.save(Graph(nodes, {"x": expected}, constants).model(), "net.onnx")
    convert("photos", *flags)
    [seen] = programs.run(
        "net.rtm", {"x": expected + expected.dtype.type(128)}, "--skip-range-check"
    )
    assert 0.9 <= seen.max() / step <= 1.1 + steps


@pytest.mark.parametrize("size", [(32, 24), (301, 97), (7, 50), (1, 1)])
def test_stretching_is_pillows(size, photos):
    picture(*size).save(photos / "a.png")
    assert_becomes(nchw(scaled(picture(*size), 32, 24)), "--resize", "stretch", steps=1)


def test_the_summary_gives_the_preprocessing_and_the_range(photos):
    save_model((1, 3, 16, 16))
    Image.new("RGB", (16, 16), (0, 128, 255)).save(photos / "a.png")
    summary = attempt("photos", "--mean", "0.5", "--std", "0.25").stdout
    assert "calibrated on photos with --resize crop --mean 0.5,0.5,0.5 --std 0.25," in summary
    assert "    x: from -2 to 2\n" in summary


def test_the_comparison_sees_a_shift_by_one_pixel(photos):
    picture(32, 24).save(photos / "a.png")
    with pytest.raises(AssertionError, match=r"<= \(1\.1 \+"):
        assert_becomes(np.roll(nchw(picture(32, 24)), 1, axis=3), steps=20)


@pytest.mark.parametrize(
    ("size", "flags", "resized", "corner"),
    [
        ((200, 100), [], (48, 24), (8, 0)),
        ((100, 200), ["--resize", "crop"], (32, 64), (0, 20)),
        ((150, 100), ["--resize", "crop:30"], (45, 30), (6, 3)),
        ((200, 100), ["--resize", "letterbox"], (32, 16), (0, -4)),
        ((100, 200), ["--resize", "letterbox"], (12, 24), (-10, 0)),
    ],
)
def test_crop_and_letterbox_are_centred(size, flags, resized, corner, photos):
    picture(*size).save(photos / "a.png")
    expected = Image.new("RGB", (32, 24), (114,) * 3)
    expected.paste(scaled(picture(*size), *resized), (-corner[0], -corner[1]))
    assert_becomes(nchw(expected), *flags, steps=1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "endian", "steps"),
    [("a.JPG", "<", 1), ("a.png", ">", 0), ("a.webp", "<", 1), ("a.tif", "<", 0)],
)
def test_images_are_turned_upright(orientation, name, endian, steps, photos):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x10F] = "a maker, whose tag comes first"
    exif[ORIENTATION] = orientation
    picture(32, 24).save(photos / name, exif=exif, subsampling=0)
    with Image.open(photos / name) as image:
        assert_becomes(nchw(ImageOps.exif_transpose(image)), steps=steps)


MODES = {
    "png": "L LA RGBA P 1",
    "jpeg": "RGB L CMYK",
    "bmp": "RGB RGBA L P",
    "webp": "RGB RGBA",
    "tiff": "RGB RGBA L LA P 1 CMYK",
}


@pytest.mark.parametrize("kind", [f"{mode}.{end}" for end in MODES for mode in MODES[end].split()])
def test_each_kind_of_pixel_becomes_rgb(kind, photos):
    image = picture(32, 24).convert(kind.split(".")[0])
    if image.mode.endswith("A"):
        image.putalpha(picture(32, 24, seed=1).convert("L"))
    image.save(photos / kind, progressive=True)
    with Image.open(photos / kind) as saved:
        assert_becomes(
            nchw(saved.convert("RGB")), steps=1 if kind.endswith(("jpeg", "webp")) else 0
        )


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "P", {"transparency": 3}),
        ("a.png", "RGB", {"transparency": (1, 2, 3)}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "RGB", {"compression": "jpeg"}),
    ],
)
def test_each_way_to_store_pixels_is_read(name, mode, options, photos):
    picture(32, 24).convert(mode).save(photos / name, **options)
    with Image.open(photos / name) as saved:
        assert_becomes(nchw(saved.convert("RGB")), steps=1 if "jpeg" in options.values() else 0)


def test_spare_bytes_in_a_jpeg_are_passed_over_unless_it_is_cut_off(photos):
    picture(32, 24).save(photos / "a.jpg")
    with Image.open(photos / "a.jpg") as saved:
        expected = nchw(saved)
    padded = (photos / "a.jpg").read_bytes().replace(b"\xff\xda", b"abc\xff\xda", 1)
    (photos / "a.jpg").write_bytes(padded)
    assert_becomes(expected, steps=1)
    (photos / "a.jpg").write_bytes(padded[:-50])
    assert "cut off" in attempt("photos").stderr


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bits_are_scaled_to_eight(name, photos):
    grey = picture(32, 24).convert("L")
    Image.fromarray(np.asarray(grey, np.uint16) * 257).save(photos / name)
    assert_becomes(nchw(grey))


def test_the_layout_follows_the_input(photos):
    image = picture(32, 24)
    image.save(photos / "a.png")
    assert_becomes(np.asarray(image)[None])
    assert_becomes(nchw(image)[0])
    assert_becomes(nchw(image).repeat(2, axis=0))
    assert_becomes(nchw(image.convert("L")).transpose(0, 2, 3, 1), steps=2)


def test_mean_and_deviation_are_in_the_order_of_the_input(photos):
    picture(32, 24).save(photos / "a.png")
    mean, deviation = np.float32([[0.1, 0.4, 0.7], [0.2, 0.3, 0.5]])[..., None, None]
    expected = (nchw(picture(32, 24))[:, ::-1] - mean) / deviation
    assert_becomes(expected, "--bgr", "--mean", "0.1,0.4,0.7", "--std", "0.2,0.3,0.5")


def test_an_untidy_folder_of_mixed_sizes_equals_its_tensors(photos, tmp_path):
    save_model(NCHW, axes={2: "h", 3: "w"})
    (tmp_path / "tensors").mkdir()
    for folder in ("a", "b", ".cache"):
        (photos / folder).mkdir()
    for index in range(16):
        image = picture(32 + 32 * (index % 3), 32 + 32 * (index % 2), index)
        image.save(photos / "ab"[index // 8] / f"{index:02}.PNG")
        np.savez(f"tensors/{index:02}.npz", x=nchw(image))
    picture(32, 32).save(photos / ".cache/thumbnail.png")
    (photos / ".DS_Store").write_text("hidden")
    (photos / "cut.png").write_bytes((photos / "a/00.PNG").read_bytes()[:200])
    (photos / "empty.jpg").touch()
    (photos / "gone.jpg").symlink_to("nowhere")
    np.savez(photos / "labels.npz", labels=np.arange(16))

    bounds = ("--dim", "h=32:64", "--dim", "w=32:128")
    model, warnings = convert("photos", *bounds)
    assert (model, []) == convert("tensors", *bounds)
    named = sorted(line.split("'")[1] for line in warnings)
    assert named == [f"photos/{n}" for n in ("cut.png", "empty.jpg", "gone.jpg", "labels.npz")]


@pytest.mark.parametrize(
    ("shape", "dtype", "flags", "code", "words"),
    [
        ((1, 4, 64), np.float32, [], 1, "no image"),
        (NCHW, np.int64, [], 1, "neither float nor uint8"),
        (NCHW, np.uint8, ["--mean", "0.5"], 1, "leave out --mean"),
        ((1, 1, 24, 32), np.float32, ["--std", "1,1,1"], 1, "one channel"),
        (NCHW, np.float32, ["--resize", "crop:8"], 1, "at least 24"),
        (NCHW, np.float32, ["--resize", "squash"], 2, "letterbox"),
        (NCHW, np.float32, ["--std", "0"], 2, "--std"),
        (NCHW, np.float32, ["--mean", "0.1,0.2"], 2, "--mean"),
        (NCHW, np.float32, ["--mean", "127"], 0, "divide it by 255"),
    ],
)
def test_what_does_not_suit_the_model_is_named(shape, dtype, flags, code, words, photos):
    save_model(shape, dtype)
    picture(32, 24).save(photos / "a.png")
    result = attempt("photos", *flags)
    assert result.returncode == code
    assert words in result.stderr


def test_a_folder_without_samples_is_refused(photos):
    save_model(NCHW)
    (photos / "notes.txt").write_text("none yet")
    result = attempt("photos")
    assert result.returncode == 1
    assert "holds no" in result.stderr


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["<f4", "<f8", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_an_npz_is_read_however_numpy_wrote_it(save, dtype, order):
    save_model((1, 4, 64))
    np.savez("plain.npz", x=SAMPLES)
    save("other.npz", x=SAMPLES.astype(dtype, order=order))
    assert convert("other.npz") == (convert("plain.npz")[0], [])


@pytest.mark.parametrize(("shape", "count"), [((1, 96, 64), 400), ((3, 32, 64), 1201)])
def test_an_npz_in_fortran_order_may_fill_several_blocks(shape, count):
    save_model(shape)
    samples = normal(count, *shape[1:])
    np.savez("plain.npz", x=samples)
    np.savez("other.npz", x=samples.astype(">f4", order="F"))
    assert convert("other.npz") == convert("plain.npz")


def test_memory_does_not_grow_with_samples_in_fortran_order():
    save_model((1, 256, 64))

    def peak(order):
        np.savez("data.npz", x=np.asarray(samples, order=order))
        flags = ("--quantize", "static", "--calibration", "data.npz")
        return programs.measured_convert("net.onnx", "net.rtm", *flags).peak_bytes

    samples = normal(1024, 256, 64)
    assert peak("F") < peak("C") + samples.nbytes / 2


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (np.zeros_like(SAMPLES), "'x' is constant"),
        (SAMPLES[:1].repeat(20, axis=0), "all 20 samples are the same"),
        (np.where(SAMPLES.max() == SAMPLES, np.nan, SAMPLES), "in 1 of 20"),
        (np.where(SAMPLES.max() == SAMPLES, np.inf, SAMPLES), "not finite"),
        (SAMPLES[:3], "too few"),
    ],
)
def test_suspect_data_gets_one_warning(samples, words):
    save_model((1, 4, 64))
    np.savez("data.npz", x=samples)
    [warning] = convert("data.npz")[1]
    assert words in warning
