"""PyTorch's operators on edge values, where a plausible formula and PyTorch's own differ."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from edge_values import LEFT, RIGHT, SPECIAL, TAILS, assert_agree, integer_pairs

from benchmarks import programs

LARGE = 2**24 + 1


def check(function, folder, *arrays, shapes=None, also=(), **tolerances):
    """`function` names its results in a dictionary. `also` holds further sets of inputs."""

    class Model(torch.nn.Module):
        def forward(self, *inputs):
            return tuple(function(*inputs).values())

    tensors = tuple(map(torch.tensor, arrays))
    program = torch.export.export(Model(), tensors, dynamic_shapes=shapes and (shapes,))
    torch.export.save(program, folder / "model.pt2")
    rtm = programs.convert(folder / "model.pt2", folder / "model.rtm", "--quantize", "none")
    for inputs in (arrays, *also):
        outputs = programs.run(rtm, {f"inputs_{i}": x for i, x in enumerate(inputs)})
        assert_agree(outputs, function(*map(torch.tensor, inputs)), **tolerances)


def test_functions_keep_their_tails_and_signs(tmp_path):
    names = (
        "erf erfc expm1 log1p sinh cosh tanh asin acos atan asinh acosh atanh tan sigmoid log2 "
        "log10 exp2 sign trunc frac floor ceil round rsqrt reciprocal"
    )
    functions = [getattr(torch, name) for name in names.split()]
    functions += [F.softplus, F.mish, F.elu, F.selu, F.celu, F.hardshrink]

    def results(x, finite):
        return {f.__name__: f(x) for f in functions} | {
            "logsigmoid": F.logsigmoid(finite),
            "steep softplus": F.softplus(finite, 0.5, 10),
            "root": x**0.5,
            "inverse root": x**-0.5,
        }

    check(results, tmp_path, np.concatenate([TAILS, SPECIAL]), TAILS)


def test_pairs_of_special_floats(tmp_path):
    def results(a, b):
        numbers = b.nan_to_num(1, torch.inf, -torch.inf)
        return {
            "atan2": torch.atan2(a, b),
            "copysign": torch.copysign(a, numbers),
            "floor_divide": a // b,
            "trunc": torch.div(a, b, rounding_mode="trunc"),
            "remainder": a.clamp(-9, 9) % numbers.where(numbers.abs() > 1e-9, 0),
            "fmod": torch.fmod(a.clamp(-9, 9), numbers.where(numbers.abs() > 1e-9, 0)),
            "pow": a**b,
            "by zero": a // 0.0,
            "by minus zero": torch.atan2(torch.full_like(a, -0.0), a),
        }

    check(results, tmp_path, LEFT, RIGHT)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_integers_near_their_limits(dtype, tmp_path):
    def results(a, b):
        return {
            "floor_divide": a // b,
            "by a number": a // 3,
            "trunc": torch.div(a, b, rounding_mode="trunc"),
            "remainder": a % b,
            "fmod": torch.fmod(a, b),
            "abs": a.abs(),
            "clamp": a.to(torch.uint8).clamp(-5, 100),
            "any": a.to(torch.uint8).any(),
            "sum": a.sum(),
            "cumsum": a.cumsum(0),
            "above a wide number": a > 200,
            "equal to a wide number": a == 258,
            "below a wide scalar": a < torch.tensor(-200),
            "below a wide tensor": a < b.long() * 3,
        }

    check(results, tmp_path, *integer_pairs(dtype))


def test_large_integers_do_not_pass_through_float(tmp_path):
    def results(x):
        real, square = float(LARGE), x[:4].view(2, 2)
        return {
            "pad": F.pad(x, (1, 1), value=LARGE),
            "full": torch.full((2,), real, dtype=torch.int64),
            "full_like": torch.full_like(x, real),
            "fill": x.clone().fill_(real),
            "masked_fill": x.masked_fill(x < 0, real),
            "index_fill": x.index_fill(0, torch.tensor([1]), real),
            "scatter": x.scatter(0, torch.tensor([1]), real),
            "scalar_tensor": torch.scalar_tensor(real, dtype=torch.int64),
            "where": torch.where(x < 0, 2**62 + 1, x),
            "clamp": x.clamp(-LARGE, LARGE),
            "hardtanh": F.hardtanh(x, -LARGE, LARGE),
            "threshold": F.threshold(x, LARGE, LARGE + 2),
            "equal": x == LARGE,
            "alpha": torch.add(x, x, alpha=LARGE),
            "addmm": torch.addmm(square, square, square.sign(), beta=LARGE),
            "arange": torch.arange(2**53 + 1, 2**53 + 4),
            "linspace": torch.linspace(LARGE, LARGE + 8, 5, dtype=torch.int64),
        }

    check(results, tmp_path, np.int64([LARGE - 1, LARGE, LARGE + 1, -LARGE - 2, 2**30 + 1]))


def test_narrow_and_wide_floats_have_their_own_limits(tmp_path):
    def results(half, wide):
        return {
            "float16": half.nan_to_num(),
            "bfloat16": half.bfloat16().nan_to_num()[:3].float(),
            "equal": half == 0.1,
            "below": half < 0.1,
            "rms_norm": F.rms_norm(wide, (2,)),
        }

    check(results, tmp_path, np.float16([np.inf, -np.inf, np.nan, 0.1]), np.array([1e-5, -3e-5]))


def test_results_that_are_whole_numbers_are_exact(tmp_path):
    def results(x):
        return {
            "log2": (2**x).log2(),
            "log10": (10 ** x.clamp(0, 10)).log10(),
            "lerp": torch.lerp(x * 1e8, x + 0.5, 1.0),
            "round": (x * 250).round(decimals=-2),
        }

    check(results, tmp_path, np.arange(-40, 41, dtype=np.float32), rtol=0)


def test_ranges(tmp_path):
    def results(x):
        made = {"x": x + 1}
        for bounds in [(0, 5, 1.5), (-2.5, 4, 2.5), (5.5, -3, -1.5), (0, 2.5, 1)]:
            for dtype in (torch.int32, torch.int64):
                made[f"arange{bounds} {dtype}"] = torch.arange(*bounds, dtype=dtype)
        for bounds in [(0, 0.3, 0.1), (1, 1.3, 0.1), (0, 0.9, 0.3), (0.5, -0.7, -0.2)]:
            made[f"arange{bounds}"] = (torch.arange(*bounds) * 10).round().long()
        ends = [(0, 31), (0, 299), (0.9, 10.9), (-7.5, 3.2), (100, 0)]
        for bounds, steps in itertools.product(ends, (0, 1, 2, 5, 8, 14, 27, 100)):
            made[f"linspace{bounds} {steps}"] = torch.linspace(*bounds, steps).long()
            made[f"whole {bounds} {steps}"] = torch.linspace(*bounds, steps, dtype=torch.int64)
        return made

    check(results, tmp_path, np.float32([0]))


def test_ranges_and_resizing_of_a_free_size(tmp_path):
    def results(x):
        n = x.shape[-1]
        return {
            "linspace": torch.linspace(x.min(), x.max(), 8)[-1] == x.max(),
            "arange": torch.arange(0, n, 1.5, dtype=torch.int64),
            "floor_divide": torch.arange(n) // -3,
            "corners": F.interpolate(x, (2, 3), None, "bilinear", True, antialias=True),
        }

    x = np.random.default_rng(0).random((1, 1, 4, 20), np.float32)
    shapes = ({3: torch.export.Dim("n", min=4, max=20)},)
    check(results, tmp_path, x[..., :8].copy(), shapes=shapes, also=[[x]])


def test_negative_pads_and_axes(tmp_path):
    def results(x):
        made = {}
        for mode in ("reflect", "replicate", "circular", "constant"):
            for pads in [(2, -3), (-2, 2), (-1, -1), (1, -2, -1, 2)]:
                made[f"{mode} {pads}"] = F.pad(x, pads, mode)
        for dim in range(-3, 3):
            gain = x.sum([axis for axis in range(3) if dim == -1 or axis != dim % 3], keepdim=True)
            made[f"weight_norm {dim}"] = torch._weight_norm(x, gain, dim)
        return made

    check(results, tmp_path, np.arange(1, 41, dtype=np.float32).reshape(2, 4, 5))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_neighbours(mode, tmp_path):
    def results(x):
        made = {}
        for size, factor in itertools.product((3, 10, 50), (0.3, 0.7, 1.05, 1.1, 1.3, 2.05, 2.2)):
            if size * factor < 1:
                continue
            row = x[..., :size]
            made[f"{size} * {factor}"] = F.interpolate(row, None, factor, mode)
            made[f"2d {size} * {factor}"] = F.interpolate(row[None], None, (1, factor), mode)
        for size, to in [(20, 6), (14, 23), (2, 82), (26, 22), (14, 46), (6, 37)]:
            made[f"{size} to {to}"] = F.interpolate(x[..., :size], to, mode=mode)
            made[f"2d {size} to {to}"] = F.interpolate(x[None, ..., :size], (1, to), mode=mode)
        return made

    check(results, tmp_path, np.arange(50, dtype=np.float32)[None, None])


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_filters(mode, tmp_path):
    def results(x):
        targets = [((4, 4), None), ((1, 13), None), ((7, 2), None), (None, 0.6), (None, (1.1, 1.7))]
        targets += [(None, 1.05)]
        return {
            str(how): F.interpolate(x, *how[0], mode, how[1], antialias=how[2])
            for how in itertools.product(targets, (False, True), (False, True))
        }

    check(results, tmp_path, np.random.default_rng(0).random((1, 2, 7, 9), np.float32), atol=1e-5)
