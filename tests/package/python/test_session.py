"""Model and Session, against NumPy."""

import gc
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from tests.python.onnx_graphs import Graph, assert_close, node, normal
from tests.python.tflite_graphs import Model, Node, Tensor, table

A, B = normal(2, 3), normal(2, 3, seed=1)


@pytest.fixture
def file(rt, save, tmp_path):
    nodes = [node("Sub", ["a", "self"], ["minus"]), node("Mul", ["a", "self"], ["times"])]
    axes = {"a": {0: "rows"}, "self": {0: "rows"}}
    graph = Graph(nodes, {"a": A, "self": B}, outputs=["minus", "times"], axes=axes)
    rt.convert(save(graph), tmp_path / "model.rtm", dim={"rows": (0, 4096)})
    return tmp_path / "model.rtm"


@pytest.fixture
def slow(rt, save, tmp_path):
    """A model of many operators, so that a run can be caught in the middle."""
    nodes = [node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(50)]
    graph = Graph(nodes, {"x0": normal(512, 128)}, {"w": normal(128, 128) / 12})
    rt.convert(save(graph), tmp_path / "slow.rtm", quantize="none")
    return tmp_path / "slow.rtm"


def test_a_model_describes_itself(rt, file):
    model = rt.Model(file)
    port = rt.Port("a", np.dtype("float32"), (0, 3), (4096, 3), ("rows", None), 0, 0)
    assert model.inputs[0] == port
    assert str(port) == "a: float32 [rows=0:4096, 3]"
    assert [port.name for port in model.outputs] == ["minus", "times"]
    assert [(op.precision, op.output_shape) for op in model.operators] == [
        ("float32", (4096, 3))
    ] * 2
    assert (model.labels, model.context) == ((), 0)
    assert model.arena_bytes >= 3 * 4096 * 3 * 4
    model.check_hash()


def test_inputs_go_by_position_keyword_or_mapping(rt, file):
    session = rt.Session(file, threads=2, isa="scalar")
    assert (session.threads, session.isa) == (2, "scalar")
    for outputs in (
        session.run(A, B),
        session.run(A, self=B),
        session.run({"self": B, "a": A}),
        session.run(A.tolist(), B.tolist()),
        pickle.loads(pickle.dumps(session.run(A, B))),
    ):
        assert_close(outputs, [A - B, A * B], tolerance=0)
        assert outputs["times"] is outputs[1]
    with pytest.raises(KeyError, match="minus, times"):
        outputs["time"]


def test_any_layout_of_an_array_will_do(rt, file):
    session = rt.Session(file)
    wide = normal(8, 9)
    unaligned = np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(A.shape)
    repeated = np.broadcast_to(np.float32(2), (5, 3))
    for a in (wide[::-2, ::3], wide.T[:, :3], unaligned, repeated, A.astype(">f4"), A[:0]):
        assert np.array_equal(session.run(a, a)["times"], a * a)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "bool", "uint8", "int64"])
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_types(rt, save, dtype, shape):
    x = np.asarray(np.abs(normal(2, 3) * 2) // 1 if shape else 1).astype(dtype)
    source = save(Graph([node("Transpose", ["x"], ["y"])], {"x": x}))
    typed = onnx.load(source)
    typed.graph.output[0].type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    onnx.save(typed, source)
    session = rt.Session(rt.convert(source))
    assert_close(session.run(x), [x.T], tolerance=0)
    if x.dtype.kind in "biu":
        with pytest.raises(rt.ArgumentError, match="cannot hold"):
            session.run(np.full(shape, 0.5).tolist())


@pytest.mark.parametrize(
    ("ordered", "named", "message"),
    [
        ([A], {"sefl": B}, "no input named 'sefl'"),
        ([A], {}, "'self' is missing"),
        ([A, B], {"a": A}, "'a' is given twice"),
        ([A, B, B], {}, "3 inputs are too many"),
        ([A, B.astype(np.float64)], {}, "'self' is float64, but the model takes float32"),
        ([A, None], {}, "'self' is a NoneType"),
        ([A, [[1], [2, 3]]], {}, "'self' is no array"),
        ([A.T, B], {}, r"'a' has shape \[3, 2\]"),
        ([A.reshape([1] * 9 + [2, 3]), B], {}, "'a' has shape"),
    ],
)
def test_a_wrong_input_is_told_the_right_ones(rt, file, ordered, named, message):
    session = rt.Session(file)
    with pytest.raises(ValueError, match=message) as caught:
        session.run(*ordered, **named)
    assert isinstance(caught.value, rt.ArgumentError)
    assert "self: float32 [rows=0:4096, 3]" in str(caught.value)
    assert np.array_equal(session.run(A, B)[0], A - B)


def test_wrong_files_and_options(rt, file):
    with pytest.raises(FileNotFoundError):
        rt.Model(file.with_name("absent.rtm"))
    for source in (b"", file.read_bytes()[:-9], file.with_suffix(".onnx")):
        with pytest.raises(rt.Error):
            rt.Model(source)
    for threads in (-1, 0, 10**30):
        with pytest.raises(rt.ArgumentError, match="threads"):
            rt.Session(file, threads=threads)
    with pytest.raises(rt.Error, match="scalar"):
        rt.Session(file, isa="avx3")
    with pytest.raises(rt.ArgumentError, match="other inputs"):
        rt.Session(file).run(A, B[:1])


def test_a_changed_weight_is_refused_by_default(rt, slow):
    data = bytearray(slow.read_bytes())
    data[-1000] ^= 1
    for load in (rt.Model, rt.Session):
        with pytest.raises(rt.Error, match="hash does not match"):
            load(data)
    assert rt.Model(data, check_hash=False).inputs == rt.Model(slow).inputs


def test_inputs_are_checked_unless_the_session_opts_out(rt, save):
    graph = Graph([node("MatMul", ["x", "w"], ["y"])], {"x": normal(8, 64)}, {"w": normal(64, 64)})
    samples = normal(32, 8, 64)
    model = rt.convert(save(graph), quantize="static", calibration=list(samples))
    low, high = model.inputs[0].calibrated_range
    assert samples.min() <= low < -2 and 2 < high <= samples.max()
    for x, words, keyword in [
        (samples[0] * 100, "calibration saw", "check_ranges"),
        (samples[0] * np.float32("nan"), "NaN", "check_finite"),
    ]:
        with pytest.raises(rt.ArgumentError, match=words):
            rt.Session(model).run(x)
        assert np.isfinite(rt.Session(model, **{keyword: False}).run(x)[0]).all()


def test_nothing_dangles(rt, file):
    data = bytearray(b"\0" + file.read_bytes())
    sessions = [rt.Session(rt.Model(file)), rt.Session(rt.Model(memoryview(data)[1:]))]
    data[:] = bytes(len(data))
    file.unlink()
    gc.collect()
    firsts = [session.run(A, B)[0] for session in sessions]
    while sessions:
        sessions.pop().run(B, A)[0][:] = 0
    gc.collect()
    assert_close(firsts, [A - B] * 2, tolerance=0)


def test_threads_may_share_a_session(rt, file):
    session = rt.Session(file)

    def work(rows):
        a = normal(rows, 3)
        return all(np.array_equal(session.run(a, a)["times"], a * a) for _ in range(100))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [4096, 1, 3000, 77]))


def test_another_thread_runs_meanwhile_and_can_cancel(rt, slow):
    """Each run starts with no cancel() pending, so one came while the GIL was released."""
    session, x, done = rt.Session(slow), normal(512, 128), threading.Event()

    def keep_cancelling():
        while not done.wait(0.001):
            session.cancel()

    with ThreadPoolExecutor(1) as pool, pytest.raises(rt.CancelledError):
        pool.submit(keep_cancelling)
        try:
            for _ in range(200):
                session.clear_cancel()
                session.run(x)
        finally:
            done.set()


def test_a_cancel_between_runs_stops_the_next_one(rt, slow):
    session, x = rt.Session(slow), normal(512, 128)
    session.cancel()
    with pytest.raises(rt.CancelledError):
        session.run(x)
    session.cancel()
    session.clear_cancel()
    assert_close(
        session.run(x), [x @ np.linalg.matrix_power(normal(128, 128) / 12, 50)], tolerance=1e-4
    )


def test_limits_refuse_a_model_that_needs_more(rt, slow):
    model = rt.Model(slow, check_hash=True)
    assert model.work > sum(operator.multiply_adds for operator in model.operators) > 0
    rt.Session(rt.Model(slow, max_work=model.work)).run(normal(512, 128))
    with pytest.raises(rt.LimitError, match=f"needs {model.work} steps"):
        rt.Model(slow, max_work=model.work - 1)
    with pytest.raises(rt.LimitError, match="bytes of memory"):
        rt.Session(rt.Model(slow, max_memory_bytes=model.arena_bytes))


def test_python_may_exit_during_a_run(site, slow):
    script = f"""
import threading, numpy, rt_infer
session, started = rt_infer.Session({str(slow)!r}, threads=2), threading.Event()
def work():
    while session.run(numpy.ones((512, 128), "float32")):
        started.set()
threading.Thread(target=work, daemon=True).start()
started.wait()
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=site, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_profile_times_each_operator(rt, slow):
    session = rt.Session(slow)
    operators, seconds = zip(*session.profile(normal(512, 128)), strict=True)
    assert operators == session.model.operators
    assert sum(operator.multiply_adds for operator in operators) == 50 * 512 * 128 * 128
    assert min(seconds) > 0


def test_state_lasts_until_it_is_reset(rt, save):
    nodes = [node("Add", ["x", "sum"], ["next"]), node("Neg", ["next"], ["y"])]
    graph = Graph(nodes, {"x": A, "sum": A}, outputs=["y", "next"])
    session = rt.Session(rt.convert(save(graph), state={"sum": "next"}))
    session.run(A)
    assert np.array_equal(session.run(B)["y"], -(A + B))
    session.reset_state()
    assert np.array_equal(session.run(B)["y"], -B)


def test_a_seed_decides_the_random_numbers(rt, save):
    model = rt.convert(save(Graph([node("RandomNormalLike", ["x"], ["y"])], {"x": A})))
    first = rt.Session(model, seed=2**64 - 1).run(A)["y"]
    session = rt.Session(model)
    assert not np.array_equal(session.run(A)["y"], first)
    session.set_seed(2**64 - 1)
    assert np.array_equal(session.run(A)["y"], first)
    with pytest.raises(rt.ArgumentError, match="seed cannot be -1"):
        session.set_seed(-1)


def test_a_graph_is_chosen_by_name(rt, tmp_path):
    source = Model(*([Node(op, Tensor(A, fed=True))] for op in ("ABS", "NEG")))
    source.table.signatureDefs = [
        table("SignatureDef", signature_key=key, subgraph_index=index)
        for index, key in enumerate(["size", "opposite"])
    ]
    assert rt.convert(source.write(tmp_path), tmp_path / "m.rtm").graphs == ("size", "opposite")
    session = rt.Session(rt.Model(tmp_path / "m.rtm", graph="opposite"))
    np.testing.assert_array_equal(session.run(A)[0], -A)
    session.select("size")
    assert session.model.graph == "size"
    np.testing.assert_array_equal(session.run(A)[0], np.abs(A))
