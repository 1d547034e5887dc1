"""Damaged and odd .pt2 files. They are written here, since PyTorch would write none of them."""

import json
import struct
import zipfile

import numpy as np
import pytest

from benchmarks import programs

WEIGHT = np.array([1.5, 2.5, 3.5, 4.5], np.float32)


def meta(*sizes, strides=None, offset=0, dtype=7):
    dense = [int(np.prod(sizes[axis + 1 :], dtype=object)) for axis in range(len(sizes))]
    return {
        "dtype": dtype,
        "sizes": [{"as_int": size} for size in sizes],
        "strides": [{"as_int": stride} for stride in strides or dense],
        "storage_offset": {"as_int": offset},
    }


def tensor(name):
    return {"as_tensor": {"name": name}}


def node(op, result, **arguments):
    def spelled(value):
        if isinstance(value, dict):
            return value
        return tensor(value) if isinstance(value, str) else {"as_int": value}

    inputs = [{"name": name, "arg": spelled(value)} for name, value in arguments.items()]
    target = f"torch.ops.{op}" if "." in op else f"torch.ops.aten.{op}.default"
    return {"target": target, "inputs": inputs, "outputs": [tensor(result)]}


def entries(nodes=(), weight=None, data=None, **tensors):
    """A graph from the input x and the weight w to the output y, by default their sum."""
    inputs = [
        {"user_input": {"arg": tensor("x")}},
        {"parameter": {"arg": {"name": "w"}, "parameter_name": "w"}},
    ]
    module = {
        "graph": {
            "nodes": nodes or [node("add", "y", self="x", other="w")],
            "tensor_values": {"x": meta(4), "y": meta(4)} | tensors,
        },
        "signature": {
            "input_specs": inputs,
            "output_specs": [{"user_output": {"arg": tensor("y")}}],
        },
        "module_call_graph": [],
    }
    listed = {"path_name": "weight_0", "use_pickle": False, "tensor_meta": weight or meta(4)}
    model = {"schema_version": {"major": 8}, "range_constraints": {}, "graph_module": module}
    return {
        "archive_format": "pt2",
        "models/model.json": json.dumps(model),
        "data/constants/model_constants_config.json": '{"config": {}}',
        "data/weights/model_weights_config.json": json.dumps({"config": {"w": listed}}),
        "data/weights/weight_0": data or WEIGHT.tobytes(),
    }


def save(files, folder, change=bytes, compression=zipfile.ZIP_STORED):
    path = folder / "model.pt2"
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(f"model/{name}", content)
    path.write_bytes(change(path.read_bytes()))
    return path


def refusal(source):
    result = programs.attempt("convert", source, "-o", source.with_suffix(".rtm"))
    assert result.returncode == 1
    return result.stderr


def result_of(source):
    model = programs.convert(source, source.with_suffix(".rtm"))
    return programs.run(model, {"x": np.ones(4, np.float32)})[0].tolist()


def doubling_lists(count):
    """Each block gives a list of two of the last one's results."""

    def block(i):
        pair = {"as_nested_tensors": [[tensor(f"v{i}")] * 2]}
        inner = {"inputs": [tensor(f"v{i}")], "outputs": [pair], "nodes": [], "tensor_values": {}}
        body = {"as_graph": {"graph": inner}}
        return node("higher_order.wrap_with_autocast", f"v{i + 1}", body=body, operand=f"v{i}")

    return [block(i) for i in range(count)]


def views_shaped_by_views(count):
    nodes = [node("view_as", f"v{i + 1}", self="x", other=f"v{i}") for i in range(count)]
    first, change = node("alias", "v0", self="x"), node("relu_", "z", self="x")
    nodes = [first, *nodes, change, node("clone", "y", self=f"v{count}")]
    return entries(nodes, **{f"v{i}": meta(4) for i in range(count + 1)})


def traced(op, x, **arguments):
    return entries([node(op, "y", self="x", **arguments)], x=x)


REFUSALS = {
    "nesting": (entries() | {"models/model.json": "[" * 100_000}, "nested too deeply"),
    "wrong kind": (entries([{"target": 3}]), "'graph_module.graph.nodes[0].target' is 3"),
    "real size": (entries(weight=meta(1e300)), "sizes[0].as_int' is 1e+300"),
    "negative stride": (entries(weight=meta(4, strides=[-1], offset=3)), "strides[0]"),
    "negative offset": (entries(weight=meta(4, offset=-1)), "storage_offset"),
    "far offset": (entries(weight=meta(4, offset=2**63 - 1)), "too few"),
    "far stride": (entries(weight=meta(4, strides=[2**62])), "too few"),
    "vast view": (entries(weight=meta(2**19, 2**19, strides=[0, 0])), "passes the limit"),
    "rank": (entries(x=meta(*[1] * 9)), "at most 8 axes"),
    "two ranks": (entries([node("squeeze", "y", self="w")], w=meta()), "two ranks"),
    "many parts": (traced("unbind", meta(2**31 - 1)), "2147483647 parts"),
    "split scalar": (traced("unbind", meta()), "axis 0 does not exist"),
    "repeat scalar": (traced("repeat_interleave", meta(), repeats=2, dim=0), "does not exist"),
    "lists": (entries(doubling_lists(60)), "is a list"),
    "view chain": (views_shaped_by_views(200), "nested too deeply"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(name, tmp_path):
    files, words = REFUSALS[name]
    assert words in refusal(save(files, tmp_path))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_download_that_broke_off(share, tmp_path):
    source = save(entries(), tmp_path, lambda whole: whole[: int(len(whole) * share)])
    assert "model.pt2 is cut off" in refusal(source).replace("'", "")


@pytest.mark.parametrize("weight", [meta(4), meta(1)], ids=["whole", "part"])
def test_a_changed_weight_fails_its_checksum(weight, tmp_path):
    def change(whole):
        return whole.replace(WEIGHT.tobytes(), (-WEIGHT).tobytes())

    assert "CRC" in refusal(save(entries(weight=weight), tmp_path, change))


def test_an_entry_that_claims_more_than_it_can_hold(tmp_path):
    def claim(whole):
        size = whole.rindex(b"PK\x01\x02") + 24
        return whole[:size] + struct.pack("<I", 2**32 - 2) + whole[size + 4 :]

    assert "claims" in refusal(save(entries(), tmp_path, claim, zipfile.ZIP_DEFLATED))


def test_a_compressed_archive_converts(tmp_path):
    source = save(entries(), tmp_path, compression=zipfile.ZIP_DEFLATED)
    assert result_of(source) == (WEIGHT + 1).tolist()


def test_any_byte_but_zero_is_true(tmp_path):
    files = entries(weight=meta(4, dtype=12), data=bytes([0, 1, 2, 255]))
    assert result_of(save(files, tmp_path)) == [1, 2, 2, 2]


def test_a_write_goes_through_a_long_chain_of_views(tmp_path):
    chain = [node("alias", f"v{i + 1}", self=f"v{i}") for i in range(1000)]
    nodes = [node("clone", "v0", self="x"), *chain, node("mul_", "z", self="v1000", other="w")]
    files = entries([*nodes, node("clone", "y", self="v0")], z=meta(4))
    assert result_of(save(files, tmp_path)) == WEIGHT.tolist()
