"""Frames, against Pillow's resize. The model gives back its normalized input."""

import numpy as np
import pytest
from PIL import Image

from tests.python.onnx_graphs import Graph, node, normal

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 48, 3), np.uint8)


@pytest.fixture
def session(rt, save):
    graph = Graph([node("Transpose", ["x"], ["y"], perm=[0, 2, 3, 1])], {"x": normal(1, 3, 16, 16)})
    return rt.Session(rt.convert(save(graph), camera_input=True, resize="stretch", std=1 / 255))


def test_every_format_and_layout(rt, session):
    photo = Image.fromarray(PIXELS)
    padded = np.pad(PIXELS, [(0, 0), (0, 5), (0, 1)])[:, :48]
    colours = np.asarray(photo.resize((16, 16), Image.BILINEAR))
    greys = colours[..., :1]
    nv12 = np.concatenate([PIXELS[..., 0], np.full((12, 48), 128, np.uint8)])
    for pixels, layout, expected in [
        (photo, "rgb", colours),
        (PIXELS[..., ::-1], "bgr", colours),
        (PIXELS[::-1], "rgb", colours[::-1]),
        (padded, "rgba", colours),
        (padded, "bgra", colours[..., ::-1]),
        (PIXELS[..., 0], "grey", greys),
        (nv12, "nv12_full_range", greys),
    ]:
        assert np.abs(session.run(rt.Frame(pixels, layout))["y"] - expected).max() < 1.01, layout


def test_placement_leads_back_to_the_frame(rt, session):
    placement = session.run(x=rt.Frame(PIXELS, "rgb", fit="letterbox")).placement
    assert list(placement.frame_x(np.array([0, 16]))) == [0, 48]
    assert (placement.frame_y(4), placement.frame_y(12)) == (0, 24)


def test_wrong_frames(rt, session):
    for frame, message in [
        (rt.Frame(PIXELS, "rgba"), "H, W, 4"),
        (rt.Frame(PIXELS / 255, "rgb"), "float64"),
        (rt.Frame(PIXELS[:23, :, 0], "nv12"), "even"),
        (rt.Frame(PIXELS[:0], "rgb"), "0"),
        (rt.Frame(PIXELS, "yuv"), "nv12"),
        (rt.Frame(PIXELS, "rgb", "fill"), "letterbox"),
    ]:
        with pytest.raises(rt.ArgumentError, match=message):
            session.run(frame)


def test_only_the_image_input_takes_a_frame(rt, save):
    inputs = {"gain": normal(1), "x": normal(1, 3, 16, 16)}
    source = save(Graph([node("Mul", ["gain", "x"], ["y"])], inputs))
    session = rt.Session(rt.convert(source, camera_input=True))
    white = rt.Frame(np.full((5, 5), 255, np.uint8), "grey")
    assert np.allclose(session.run([3], white)["y"], 3)
    with pytest.raises(rt.ArgumentError, match="the image is 'x'"):
        session.run(white, white)


def test_calibration_takes_pixels_or_floats(rt, save, tmp_path):
    graph = Graph([node("Conv", ["x", "w"], ["y"])], {"x": normal(1, 3, 8, 8)})
    graph.constants["w"] = normal(16, 3, 3, 3)
    pixels = PIXELS.reshape(18, 8, 8, 3)
    for name, data in {"a": pixels, "b": pixels.transpose(0, 3, 1, 2) / 255}.items():
        rt.convert(save(graph), tmp_path / name, camera_input=True, calibration=iter(data))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
