"""What `convert` leaves on the disk when things go wrong, and the paths that the tools take."""

import mmap
import os
import resource
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal
from tiny_decoder import write_tiny_decoder

from benchmarks import programs

X, WEIGHTS = normal(1, 64), normal(64, 64)
FLOAT = ("--quantize", "none")
INT8 = ("--quantize", "dynamic")


def product(weights=WEIGHTS):
    return Graph([node("MatMul", ["x", "w"], ["y"])], {"x": X}, {"w": weights}).model()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(product(), "net.onnx")
    (tmp_path / "net.rtm").write_text("old model")
    (tmp_path / "net.html").write_text("old report")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_kill_leaves_the_old_file_whole(kill, folder):
    """The report goes to a pipe that is too small for it, which holds `convert` after it has
    written the model, and before that gets its name."""
    chain = [node("Softmax", [f"x{i}"], [f"x{i + 1}"], axis=i % 2) for i in range(1000)]
    onnx.save(Graph(chain, {"x0": normal(2, 3)}).model(), "net.onnx")
    before = contents(folder)
    command = [programs.BIN / "convert", "net.onnx", "-o", "net.rtm", "--report", "/dev/stdout"]
    # A shell starts its background jobs with SIGINT ignored.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=restore) as process:
        assert process.stdout.read(1) == b"<"
        process.send_signal(kill)
        assert process.wait() == -kill
    after = contents(folder)
    assert before.items() <= after.items()
    assert all(path.match(".rt-*.tmp") for path in after.keys() - before.keys())


@pytest.mark.parametrize("failing", ["net.rtm", "net.html"])
def test_a_full_disk_leaves_both_old_files(failing, folder):
    onnx.save(product(WEIGHTS if failing == "net.rtm" else WEIGHTS[:, :1]), "net.onnx")
    before = contents(folder)
    result = subprocess.run(
        [programs.BIN / "convert", "net.onnx", "-o", "net.rtm", "--report", "net.html", *INT8],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert f"'{failing}'" in result.stderr
    assert "free some space" in result.stderr
    assert contents(folder) == before


def test_a_mapping_keeps_the_old_model(folder):
    model = programs.convert("net.onnx", folder / "net.rtm", *FLOAT)
    old = model.read_bytes()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        onnx.save(product(WEIGHTS[:, :1]), "net.onnx")
        programs.convert("net.onnx", model, *FLOAT)
        assert mapped[:] == old
    assert programs.run(model, {"x": X})[0].shape == (1, 1)


def test_more_outputs_than_descriptors_are_written(folder):
    count = 200
    nodes = [node("Add", ["x", f"c{i}"], [f"y{i}"]) for i in range(count)]
    constants = {f"c{i}": np.float32(i) for i in range(count)}
    model = Graph(nodes, {"x": X}, constants, [f"y{i}" for i in range(count)]).convert(folder)
    np.save("x.npy", X)
    subprocess.run(
        [programs.BIN / "rt", "run", model, "--input", "x.npy", "--output-dir", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)),
        check=True,
    )
    assert len(list((folder / "out").iterdir())) == count
    np.testing.assert_array_equal(np.load(f"out/output_{count - 1}.npy"), X + (count - 1))


@pytest.mark.parametrize(
    "arguments",
    [
        ["net.onnx", "-o", "./net.onnx"],
        ["net.onnx", "-o", "hard.rtm"],
        ["apart.onnx", "-o", "weights.bin"],
        ["apart.onnx", "-o", "net.rtm", "--report", "weights.bin"],
        ["hub", "-o", "hub/model.safetensors"],
        ["hub", "-o", "hub/config.json"],
        ["net.onnx", "--fix", "x=x.npy", "-o", "x.npy"],
        ["net.onnx", "--calibration", "samples", "-o", "samples/0.npz"],
    ],
)
def test_no_source_is_replaced(arguments, folder):
    os.link("net.onnx", "hard.rtm")
    onnx.save(product(), "apart.onnx", save_as_external_data=True, location="weights.bin")
    for name in ("hub", "samples"):
        (folder / name).mkdir()
    write_tiny_decoder(folder / "hub")
    np.save("x.npy", X)
    np.savez("samples/0.npz", x=X)
    before = contents(folder)
    result = programs.attempt("convert", *arguments)
    assert result.returncode == 2
    assert "would replace" in result.stderr
    assert contents(folder) == before


def test_paths_may_have_spaces_and_accents(folder):
    home = folder / "Mes modèles, 日本"
    for name in ("échantillons 1", "petit llamà"):
        (home / name).mkdir(parents=True)
    graph = Graph(
        [node("MatMul", ["x", "w"], ["p"]), node("Add", ["p", "b"], ["y"])],
        {"x": X, "b": X},
        {"w": WEIGHTS},
    )
    source, model = home / "réseau 1.onnx", home / "réseau 1.rtm"
    onnx.save(graph.model(), source, save_as_external_data=True, location="poids é.bin")
    np.save(home / "entrée 1.npy", X)
    np.savez(home / "échantillons 1" / "un é.npz", x=X)
    np.savez(home / "tous é.npz", x=X)
    (home / "étiquettes 1.txt").write_text("\n".join(f"é {i}" for i in range(64)))
    hub = write_tiny_decoder(home / "petit llamà")
    for data in ("échantillons 1", "tous é.npz"):
        programs.convert(
            *(source, model, "--calibration", home / data, "--report", home / "résumé 1.html"),
            *("--fix", f"b={home / 'entrée 1.npy'}", "--labels", home / "étiquettes 1.txt"),
            *("--tokenizer", hub / "tokenizer.json"),
        )
    assert "réseau 1.onnx" in (home / "résumé 1.html").read_text()

    expected = X @ WEIGHTS + X
    for given in (home / "entrée 1.npy", f"x={home / 'entrée 1.npy'}"):
        programs.call("rt", "run", model, "--input", given, "--output-dir", home / "sortie é")
        actual = np.load(home / "sortie é" / "output_0.npy")
        assert np.abs(actual - expected).max() < 0.02 * np.ptp(expected)
        programs.call("rt", "bench", model, "--input", given, "--runs", 1)
    assert programs.inspect(model)["inputs"][0]["name"] == "x"

    # A model may be written into its own folder, and again.
    for _ in range(2):
        decoder = programs.convert(hub, hub / "modèle 1.rtm")
    programs.call("rt", "generate", decoder, "--prompt", "é", "--max-tokens", 1)
