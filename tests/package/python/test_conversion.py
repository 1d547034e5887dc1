"""convert(). Calibration from an iterable must give the file that the same .npz gives."""

import inspect
import re
import subprocess

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset

from tests.python.onnx_graphs import Graph, assert_close, node, normal

X, OTHER, WEIGHTS = normal(48, 20), normal(48, 20, seed=1), normal(20, 16)
LABELS = np.arange(48)


def loader(*arrays, batch_size):
    return DataLoader(TensorDataset(*map(torch.from_numpy, arrays)), batch_size=batch_size)


def one_buffer(rows):
    buffer = np.empty_like(rows[0])
    for row in rows:
        buffer[:] = row
        yield buffer


def product(batch=1):
    return Graph([node("MatMul", ["x", "w"], ["y"], name="fc")], {"x": X[:batch]}, {"w": WEIGHTS})


def assert_same_as_npz(rt, source, arrays, forms):
    def file_from(calibration):
        output = source.with_suffix(".rtm")
        rt.convert(source, output, quantize="static", max_error=1, calibration=calibration)
        return output.read_bytes()

    np.savez(source.with_suffix(".npz"), **arrays)
    expected = file_from(source.with_suffix(".npz"))
    assert [name for name, form in forms.items() if file_from(form) != expected] == []


@pytest.mark.parametrize("batch", [1, 3])
def test_calibration_for_one_input(rt, save, batch):
    forms = {
        "array": X,
        "tensor": torch.tensor(X, requires_grad=True),
        "dict": {"x": X},
        "generator": (row[None] for row in X),
        "rows in one buffer": one_buffer(X),
        "lists": X.tolist(),
        "stacked": [X.reshape(-1, batch, 20).astype(np.float64)],
        "loader": loader(X, batch_size=7),
        "labelled loader": loader(X, LABELS, batch_size=20),
        "labelled rows": zip(X, ["cat"] * 48, strict=True),
        "other keys": DataLoader([{"image": row, "label": 1} for row in X], batch_size=5),
    }
    assert_same_as_npz(rt, save(product(batch)), {"x": X}, forms)


def test_calibration_for_several_inputs(rt, save):
    nodes = [node("Sub", ["x", "in/2"], ["d"]), node("MatMul", ["d", "w"], ["y"])]
    source = save(Graph(nodes, {"x": X[:1], "in/2": X[:1]}, {"w": WEIGHTS}))
    pairs = list(zip(X, OTHER, strict=True))
    forms = {
        "tuple": (X, OTHER),
        "pairs": iter(pairs),
        "dicts": ({"in/2": b, "label": 3, "x": a} for a, b in pairs),
        "labelled loader": loader(X, OTHER, LABELS, batch_size=5),
        "nested": DataLoader([(pair, 0) for pair in pairs], batch_size=9),
    }
    assert_same_as_npz(rt, source, {"x": X, "in/2": OTHER}, forms)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (iter([]), "no whole sample"),
        ([X[0], X[0, :7]], r"item 1: the shape \[7\] does not fit(.|\n)*x: float32 \[1, 20\]"),
        ([(X[0], X[1])], "leave the labels out"),
        ([{"a": X, "b": X}], "no key 'x'"),
        ([None], "NoneType"),
    ],
)
def test_unclear_calibration_is_refused(rt, save, data, message):
    with pytest.raises(rt.ArgumentError, match=message):
        rt.convert(save(product()), calibration=data)


def test_calibration_from_paths_of_images(rt, save, tmp_path):
    graph = Graph([node("Conv", ["x", "w"], ["y"])], {"x": normal(1, 3, 8, 8)})
    graph.constants["w"] = normal(16, 3, 3, 3)
    photos = tmp_path / "photos"
    photos.mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (16, 9, 12, 3), "u1")):
        Image.fromarray(pixels).save(photos / f"{index:02}.png")
    options = {"quantize": "static", "resize": "stretch", "mean": (-0.5, 0, 0.5), "std": 0.25}
    rt.convert(save(graph), tmp_path / "a.rtm", calibration=photos, **options)
    rt.convert(save(graph), tmp_path / "b.rtm", calibration=sorted(photos.iterdir()), **options)
    assert (tmp_path / "a.rtm").read_bytes() == (tmp_path / "b.rtm").read_bytes()


def test_every_flag_is_a_keyword(rt):
    command = [rt._programs.path_of("rt-convert"), "--help"]
    text = subprocess.check_output(command, env=rt._programs.environment(), text=True)
    flags = set(re.findall(r"^ +(?:-\w, *)?--([a-z-]+)", text, re.MULTILINE))
    keywords = {name.replace("_", "-") for name in inspect.signature(rt.convert).parameters}
    assert flags - keywords == {"help", "version", "list-operators"}
    assert keywords - flags == {"model", "example-inputs", "dynamic-shapes", "verbose"}


def test_options_reach_the_converter(rt, save, tmp_path, capsys):
    nodes = [node("MatMul", ["x", "w"], ["p"], name="fc"), node("Add", ["p", "b"], ["y"])]
    inputs = {"x": X[:1], "b": normal(1, 16)}
    source = save(Graph(nodes, inputs, {"w": WEIGHTS}, axes={"x": {0: "rows"}}))
    options = {"quantize": "dynamic", "keep_float": "fc", "shape": {"x": (5, 20)}}
    for bias in (normal(1, 16), -1.5):
        model = rt.convert(source, fix={"b": bias}, report=tmp_path / "r.html", **options)
        assert_close(rt.Session(model).run(X[:5]), [X[:5] @ WEIGHTS + bias])
    assert "<html" in (tmp_path / "r.html").read_text()
    assert capsys.readouterr().out == ""
    labels = tuple(f"{index} Bär, braun" for index in range(16))
    assert rt.convert(source, labels=labels, verbose=True).labels == labels
    assert "arena" in capsys.readouterr().out


def test_errors_and_warnings_are_pythons(rt, save, tmp_path):
    source, output = save(product()), tmp_path / "old.rtm"
    output.write_bytes(b"old")
    with pytest.raises(rt.ConversionError, match=r"^--shape names 'z', but .* inputs are: x$"):
        rt.convert(source, output, shape={"z": [1]})
    with pytest.raises(rt.ConversionError, match="absent"):
        rt.convert(tmp_path / "absent.onnx", output)
    assert output.read_bytes() == b"old"
    with pytest.warns(rt.ConversionWarning, match=r"^too few calibration samples \(3\)") as caught:
        rt.convert(source, calibration=X[:3])
    assert caught[0].filename == __file__


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Linear(20, 16), torch.nn.Dropout())

    def forward(self, x, gain=None):
        return self.layers(x) if gain is None else {"scaled": self.layers(x) * gain}


def test_a_module_is_traced_in_evaluation_mode(rt):
    net, x = Net(), torch.from_numpy(X)
    rows = torch.export.Dim("rows", max=48)
    model = rt.convert(net, example_inputs=x[:2], dynamic_shapes=({0: rows},), quantize="none")
    assert all(part.training for part in net.modules())
    assert_close(rt.Session(model).run(x), [net.eval()(x).detach()])


def test_a_module_with_keywords_or_exported_already(rt):
    net, x = Net().eval(), torch.from_numpy(X)
    expected = net(x[:1]).detach().numpy()
    named = {"x": X[:1], "gain": np.float32([2])}
    model = rt.convert(net, example_inputs=named, quantize="none")
    assert_close([rt.Session(model).run(named)["scaled"]], [2 * expected])

    program = torch.export.export(net, (x[:1],))
    model = rt.convert(program, quantize="static", calibration=loader(X, LABELS, batch_size=10))
    assert "int8" in {operator.precision for operator in model.operators}
    assert_close(rt.Session(model).run(x[:1]), [expected], tolerance=0.03)


def test_mistakes_with_modules(rt, save):
    with pytest.raises(rt.ArgumentError, match="example_inputs"):
        rt.convert(Net())
    with pytest.raises(rt.ArgumentError, match="example_inputs"):
        rt.convert(save(product()), example_inputs=X)
    with pytest.raises(rt.ConversionError, match="cannot trace"):
        rt.convert(Net(), example_inputs=torch.zeros(1, 7))
    with pytest.raises(TypeError, match="not dict"):
        rt.convert({})
