"""Files as people save them and as downloads leave them, wherever the tools take one."""

import io
import json
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import seeds
from onnx_graphs import Graph, node, normal
from PIL import Image

from benchmarks import programs
from tests.python.tiny_decoder import write_tiny_decoder

X = normal(20, 3, 2, 2)
FAILED_DOWNLOADS = {
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML page": "<!DOCTYPE html>\n<html><title>Sign in</title></html>",
    "XML page": '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "server's error message": '{"error": "Invalid credentials"}',
}
CONVERT = "convert net.onnx -o new.rtm"
PHOTOS = ("x.jpg", "x.png", "x.bmp", "x.webp", "x.tif")
USES = {
    "net.onnx": "convert FILE -o new.rtm",
    "tokenizer.json": f"{CONVERT} --tokenizer FILE",
    "x.npz": f"{CONVERT} --calibration FILE",
    "net.rtm": "rt inspect FILE",
    "x.npy": "rt run net.rtm -i FILE -o out",
    **dict.fromkeys(PHOTOS, "rt run camera.rtm -i FILE"),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    nodes = [node("GlobalAveragePool", ["x"], ["mean"]), node("Flatten", ["mean"], ["y"])]
    onnx.save(Graph(nodes, {"x": X[:1]}).model(), folder / "net.onnx")
    programs.convert(folder / "net.onnx", folder / "net.rtm")
    programs.convert(folder / "net.onnx", folder / "camera.rtm", "--camera-input")
    np.save(folder / "x.npy", X[:1])
    np.savez(folder / "x.npz", x=X)
    for name in PHOTOS:
        Image.new("RGB", (400, 300), (250, 150, 50)).save(folder / name)
    (folder / "decoder").mkdir()
    programs.convert(write_tiny_decoder(folder / "decoder"), folder / "decoder.rtm")
    shutil.copy(folder / "decoder/tokenizer.json", folder)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def refusal(command, file=""):
    Path("new.rtm").unlink(missing_ok=True)
    result = programs.attempt(*(file if word == "FILE" else word for word in command.split()))
    assert result.returncode == 1, result.stderr
    assert not Path("new.rtm").exists()
    return result.stderr


def save_as_on_windows(file, text, encoding):
    Path(file).write_text(text, encoding=encoding, newline="\r\n")


@pytest.mark.parametrize("name", [*USES, "labels.txt"])
def test_a_failed_download_is_named(name):
    file = Path(f"téléchargé {name}")
    for kind, text in FAILED_DOWNLOADS.items():
        file.write_text(text)
        message = refusal(USES.get(name, f"{CONVERT} --labels FILE"), file)
        assert str(file) in message
        assert kind in message


@pytest.mark.parametrize("name", USES)
def test_a_cut_off_file_is_named(name):
    whole, file = Path(name).read_bytes(), Path(f"half {name}")
    file.write_bytes(whole[: len(whole) * 2 // 3])
    message = refusal(USES[name], file)
    assert str(file) in message
    assert any(words in message for words in ("cut off", "cut short", "ends after")), message
    file.write_bytes(b"")
    assert "is empty" in refusal(USES[name], file)


def test_pointers_in_a_folder_of_photos_are_named(tmp_path):
    (tmp_path / "cat.jpg").write_text(FAILED_DOWNLOADS["Git LFS pointer"])
    assert "cat.jpg': it is a Git LFS pointer" in refusal(USES["x.npz"], tmp_path)


def test_a_photo_that_asks_for_gigabytes_is_refused():
    jpeg = bytearray(Path("x.jpg").read_bytes())
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 20000)
    Path("huge.jpg").write_bytes(jpeg)
    assert "scale the image down" in refusal(USES["x.jpg"], "huge.jpg")


@pytest.mark.parametrize("name", PHOTOS)
def test_rt_reads_each_format_as_pillow_does(name, tmp_path):
    programs.call("rt", "run", "camera.rtm", "-i", name, "-o", tmp_path)
    with Image.open(name) as image:
        expected = np.mean(image, axis=(0, 1)) / 255
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy")[0], expected, atol=1 / 255)


@pytest.mark.parametrize("name", PHOTOS)
def test_a_damaged_photo_is_read_or_refused_in_one_line(name):
    random = np.random.default_rng(0)
    Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).save(f"small {name}")
    for _ in range(40):
        content = np.fromfile(f"small {name}", np.uint8)
        content[random.integers(len(content))] = random.integers(256)
        content.tofile("damaged")
        result = programs.attempt("rt", "run", "camera.rtm", "-i", "damaged")
        assert (result.returncode, result.stderr.count("\n")) in ((0, 0), (1, 1)), result.stderr


def npy(shape, *, fortran=False):
    """A header, with no data."""
    file = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": fortran, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def test_a_changed_byte_of_calibration_data_is_found():
    content = bytearray(Path("x.npz").read_bytes())
    content[content.index(X.tobytes())] ^= 1
    Path("changed.npz").write_bytes(content)
    assert "damaged" in refusal(USES["x.npz"], "changed.npz")


def test_the_size_that_an_archive_claims_is_not_allocated():
    with zipfile.ZipFile("liar.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy((2**40, 3, 2, 2), fortran=True) + bytes(2**17))
        archive.getinfo("x.npy").file_size = 2**50
    seeds.keep("array", Path("liar.npz").read_bytes())
    assert "cut off or damaged" in refusal(USES["x.npz"], "liar.npz")


def test_endless_empty_samples_end(tmp_path):
    graph = Graph([node("Neg", ["x"], ["y"])], {"x": X[0, 0, 0]}, axes={"x": {0: "n"}})
    model = graph.convert(tmp_path, "--dim", "n=0:2")
    Path("endless.npy").write_bytes(npy((2**60, 0)))
    assert "must hold something" in refusal("rt run FILE --stream -i endless.npy -o out", model)
    with zipfile.ZipFile("endless.npz", "w") as archive:
        archive.write("endless.npy", "x.npy")
    onnx.save(graph.model(), tmp_path / "neg.onnx")
    flags = ("-o", model, "--dim", "n=0:2", "--calibration", "endless.npz")
    result = programs.attempt("convert", tmp_path / "neg.onnx", *flags)
    assert (result.returncode, "samples (1)" in result.stderr) == (0, True), result.stderr


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "<i8", "<f2", ">f4", "<f8"])
def test_calibration_data_of_any_type_is_read(dtype, tmp_path):
    samples = np.abs(9 * X).astype(dtype, order="F" if ">" in dtype else "C")
    np.save(tmp_path / "x.npy", samples)
    seeds.keep("array", (tmp_path / "x.npy").read_bytes())
    np.savez_compressed(tmp_path / "x.npz", x=samples, other=samples[:1, 0])
    np.savez(tmp_path / "floats.npz", x=samples.astype("f4", order="C"))

    def convert(data):
        flags = ("--quantize", "static", "--calibration", tmp_path / data)
        return programs.convert("net.onnx", tmp_path / "net.rtm", *flags).read_bytes()

    assert convert("x.npz") == convert("floats.npz")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("text", "names", "warning"),
    [
        ("red \ngrün\nsky blue\n\n", ["red", "grün", "sky blue"], ""),
        ("\nred\n\ngrün\n \nsky blue", ["red", "grün", "sky blue"], ""),
        ("red\n\nsky blue\n", ["red", "", "sky blue"], "the first is line 2"),
        ("\ngrün\nsky blue\n", ["", "grün", "sky blue"], "the first is line 1"),
        ("a\n\nb\nc\nd\n", ["", "", ""], "5 labels fit no axis"),
    ],
)
def test_labels_keep_their_classes(text, names, warning, encoding, tmp_path):
    save_as_on_windows("labels.txt", text, encoding)
    flags = ("-o", tmp_path / "net.rtm", "--camera-input", "--labels", "labels.txt")
    warnings = programs.attempt("convert", "net.onnx", *flags).stderr
    assert warning in warnings if warning else not warnings
    lines = programs.call("rt", "run", tmp_path / "net.rtm", "-i", "x.png").splitlines()[1:]
    assert [" ".join(line.split()[2:]) for line in lines] == names


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_tokenizer_is_stored_as_plain_utf8(encoding, tmp_path):
    text = Path("tokenizer.json").read_text(encoding="utf-8")
    save_as_on_windows("saved.json", text, encoding)
    model = programs.convert("net.onnx", tmp_path / "net.rtm", "--tokenizer", "saved.json")
    assert struct.pack("<I", len(text.encode())) + text.encode() in model.read_bytes()


@pytest.mark.parametrize("text", ['{"model_max_length": 512}', '{"model": 7}', "[PAD]\n[UNK]\n"])
def test_another_file_of_a_tokenizer_is_refused(text):
    Path("other.json").write_text(text)
    assert "describes no tokenizer" in refusal(USES["tokenizer.json"], "other.json")


def test_a_prompt_is_the_same_however_it_was_saved():
    def generate(*flags):
        flags = ("--max-tokens", 8, "--json", *flags)
        report = json.loads(programs.call("rt", "generate", "decoder.rtm", *flags))
        return report["text"], report["prompt_tokens"]

    prompt = "Où est\n\nle café?"
    expected = generate("--prompt", prompt)
    assert expected[1] == len(prompt.encode())
    assert generate("--prompt", "\ufeff" + prompt) == expected
    for encoding in ENCODINGS:
        save_as_on_windows("my prompt.txt", prompt + "\n\n", encoding)
        assert generate("--prompt-file", "my prompt.txt") == expected
    save_as_on_windows("my prompt.txt", prompt, "cp1252")
    assert "not UTF-8" in refusal("rt generate decoder.rtm --prompt-file FILE", "my prompt.txt")
