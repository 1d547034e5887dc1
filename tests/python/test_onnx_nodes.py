"""ONNX's own node tests, with every input but the first frozen to a constant.

Each case must give the right answer, or be refused by a message that names its operator or type.
Those in onnx_node_cases.txt must give the right answer; RT_PIN_NODE_CASES=1 adds all that now do.
RT_NODE_CASES, a regular expression, picks some of them; with `-s` the refusals are listed.
"""

import os
import pickle
import re
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx_graphs import run_reference

from benchmarks import models, programs

PASSING = Path(__file__).with_name("onnx_node_cases.txt")
DOCS = Path(__file__).parents[2] / "docs"
NAMES_THE_CAUSE = re.compile(
    r"operators that are not supported:\n  \S+|node '.*' \(\w+\): |element type \w+|is not a tensor"
)


# Its input rounds to -1 in float32, so it is held to what ONNX's own evaluator makes of that.
BEYOND_FLOAT32 = re.compile("log1p_near_negative_one_float64")
# These expect NumPy's own random numbers. test_random_numbers.py checks the distributions.
RANDOM = re.compile("bernoulli|random(uniform|normal)|training_dropout(?!_zero_ratio)")
# These store 1.9e-7, the rounding of their own transform, where the true answer is 0.
ABSOLUTE_TOLERANCES = {"test_dft_inverse": 1e-6, "test_dft_inverse_opset19": 1e-6}


def as_array(value):
    """None for a sequence or an optional."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def freeze(case):
    """Plain data, which can be pickled."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    given, expected = case.data_sets[0]
    inputs = {}
    for index, (port, value) in enumerate(zip(list(model.graph.input), given, strict=True)):
        array = as_array(value)
        if index > 0 and array is not None and port.type.HasField("tensor_type"):
            model.graph.initializer.append(numpy_helper.from_array(array, port.name))
            model.graph.input.remove(port)
        else:
            inputs[port.name] = array
    return {
        "name": case.name,
        "model": model.SerializeToString(),
        "inputs": inputs,
        "expected": [as_array(value) for value in expected],
        "rtol": case.rtol,
        "atol": case.atol,
    }


def load_cases():
    """ONNX computes its expected values on import, which is slow, so they are cached."""

    def collect(path):
        from onnx.backend.test.loader import load_model_tests

        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            cases = load_model_tests(kind="node")
        path.write_bytes(pickle.dumps([freeze(case) for case in cases]))

    name = f"onnx_{onnx.__version__}_numpy_{np.__version__}_nodes.pickle"
    return pickle.loads(models.cached(name, collect).read_bytes())


def assert_same(actual, expected, case):
    if actual.dtype.kind == "V":  # .npy has no name for bfloat16.
        actual = actual.view(expected.dtype)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (
        f"{actual.dtype}{actual.shape} is not {expected.dtype}{expected.shape}"
    )
    if RANDOM.search(case["name"]):
        return
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
        return
    # As in ONNX's own runner, bfloat16 may be off by two units in the last place.
    rtol = max(case["rtol"], 2**-6) if expected.dtype.name == "bfloat16" else case["rtol"]
    atol = ABSOLUTE_TOLERANCES.get(case["name"], case["atol"])
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)


def expected_outputs(case):
    if not BEYOND_FLOAT32.search(case["name"]):
        return case["expected"]
    inputs = {name: x.astype(np.float32).astype(x.dtype) for name, x in case["inputs"].items()}
    with np.errstate(all="ignore"):
        return run_reference(onnx.load_from_string(case["model"]), inputs)


def judge(case):
    """The verdict, and the reason for it."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "model.onnx", Path(folder) / "model.rtm"
        source.write_bytes(case["model"])
        shapes = [
            f"--shape={name}={'x'.join(map(str, array.shape))}"
            for name, array in case["inputs"].items()
            if array is not None
        ]
        result = programs.attempt("convert", source, "-o", target, "--quantize=none", *shapes)
        if result.returncode != 0:
            named = result.returncode == 1 and NAMES_THE_CAUSE.search(result.stderr)
            return "refused" if named else "failed", result.stderr
        try:
            outputs = programs.run(target, case["inputs"])
            for actual, expected in zip(outputs, expected_outputs(case), strict=True):
                assert_same(actual, expected, case)
        except (AssertionError, RuntimeError) as error:
            return "failed", str(error)
    return "passed", ""


def test_node_cases_pass_or_are_refused_by_name():
    pattern = os.environ.get("RT_NODE_CASES", "")
    cases = [case for case in load_cases() if re.search(pattern, case["name"])]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(judge, cases))
    for case, (verdict, reason) in zip(cases, results, strict=True):
        if verdict != "passed":
            print(verdict, case["name"], " ".join(reason.split())[:400])
    counts = Counter(verdict for verdict, _ in results)
    print(dict(counts))
    assert counts["failed"] == 0
    passed = {case["name"] for case, (v, _) in zip(cases, results, strict=True) if v == "passed"}
    pinned = set(PASSING.read_text().split())
    if os.environ.get("RT_PIN_NODE_CASES"):
        PASSING.write_text("".join(f"{name}\n" for name in sorted(pinned | passed)))
    assert passed
    lost = sorted(name for name in pinned - passed if re.search(pattern, name))
    assert not lost, "these are now refused, or this release of onnx no longer has them"


def test_the_page_of_operators_is_current():
    current = (DOCS / "operators.md").read_text() == programs.call("convert", "--list-operators")
    assert current, "run: convert --list-operators > docs/operators.md"
