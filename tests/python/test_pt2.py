"""PyTorch's operators and archives, against PyTorch. An export is slow, so each holds many."""

import json
import zipfile

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from checks import int8_share
from torch import nn

from benchmarks import programs

FLOAT = ("--quantize", "none")
both_forms = pytest.mark.parametrize("core", [False, True], ids=["exported", "decomposed"])


class Model(nn.Module):
    """Calls function(self, x), with the keywords as its layers and buffers."""

    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            if isinstance(member, nn.Module):
                self.add_module(name, member)
            else:
                self.register_buffer(name, member)
        self.eval()

    def forward(self, x):
        return self.function(self, x)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def save(model, x, folder, core=False, **options):
    program = torch.export.export(model, (x.clone(),), **options)
    torch.export.save(program.run_decompositions() if core else program, folder / "model.pt2")
    return folder / "model.pt2"


def assert_same(rtm, model, x):
    with torch.no_grad():
        expected = model(x.clone())
    pairs = zip(programs.run(rtm, {"x": x.numpy()}), expected, strict=True)
    wrong = [
        index
        for index, (actual, wanted) in enumerate(pairs)
        if (actual.dtype, actual.shape) != (wanted.numpy().dtype, wanted.shape)
        or not np.allclose(actual, wanted.numpy(), rtol=1e-4, atol=2e-5, equal_nan=True)
    ]
    assert wrong == []


def check(model, x, folder, core):
    rtm = programs.convert(save(model, x, folder, core), folder / "model.rtm", *FLOAT)
    assert_same(rtm, model, x)


def refusal(source, *flags):
    result = programs.attempt("convert", source, "-o", source.with_suffix(".rtm"), *flags)
    assert result.returncode > 0
    return result.stderr


def elementwise(_, x):
    n = (x * 5).long()
    return (
        *(torch.add(x, n, alpha=2), torch.rsub(x, 1, alpha=3), n / 2, n // 3, n % -3, x // 0.3),
        *(n.abs() ** 0.5, 2.0**n, n.int() + n, n > 0.5, (x > 0) + (n < 0), ~(x > 0), ~n),
        *(torch.div(x, 0.3, rounding_mode="trunc"), x.clamp(max=0.2), n.clamp(-1, 2.5)),
        *(F.threshold(x, 0.1, 7), F.softplus(x, 2, 1), F.selu(x), F.celu(x, 2), F.glu(x)),
        *(F.hardsigmoid(x), F.hardswish(x), F.logsigmoid(x), F.gelu(x, approximate="tanh")),
        *(torch.atan2(x, x.flip(0)), x.log().nan_to_num(3), x.masked_fill(n == 0, -torch.inf)),
        *(x.round(decimals=1), torch.where(x > 0, n, 0.5), x.half().float().isfinite()),
    )


def reductions(_, x):
    return (
        *(*x.max(1), *x.min(-1, keepdim=True), x.max(), x.argmax(), (x > 0).sum(1), x.mean((0, 2))),
        *(x.var(1), x.std((0, 1), correction=0), x.norm(3, 1), F.normalize(x), x.logsumexp(0)),
        *((x > 1).any(1), (x > -2).all(), (x > 0).cumsum(1), x.diff(dim=1), *x.topk(2, 1)),
        *(*x.sort(0), x.softmax(0), x.log_softmax(1), F.cosine_similarity(x, x.flip(0))),
    )


def indexing(_, x):
    i, j = torch.tensor([[2], [0]]), torch.tensor([1, -1, 0])
    places = x.argsort(1)[:, :2]
    return (
        *(x[:, i], x[i, :, j], x[:, i, j], x[None, ..., 1::2], x[-1], x[x > 0], x.tril(-1)),
        *(x.gather(1, places), x.scatter(1, places, 2.0), x.scatter_add(1, places, x)),
        *(x.index_put((i, j), x[0, 0], accumulate=True), x.index_select(2, i[:, 0])),
        *(*x.chunk(2), *x.split(3, 1), *x.unbind(0), x.roll((1, -2), (0, 2)), x.repeat(2, 1, 1, 2)),
        *(x.repeat_interleave(2, 1), x.unfold(2, 3, 2), x.diagonal(1, 2, 0), x.movedim(0, 2)),
        *(F.pad(x, (1, -2, 0, 1), value=3), F.pad(x, (2, 1), "reflect"), x.unflatten(2, (2, -1))),
        *(torch.stack([x, x + 1], -1), torch.arange(0, 1, 0.3) + x[0, 0, 0], x.mT),
    )


def writes(_, x):
    y = x * 2
    row, copied, shared = y[1], y.transpose(0, 1).reshape(-1), y.reshape(-1)
    y[:, 1:3].mul_(3)
    y[..., ::2] = 1
    y.permute(2, 0, 1)[1].add_(x[..., 0], alpha=2)
    copied.zero_()
    shared[5] = 9
    y[y < -3] = 0
    y[:, torch.tensor([3, 0])] = x[:, :2]
    with torch.no_grad():
        y.split(2, 1)[1].relu_()
    with torch.autocast("cpu", enabled=False):
        z = y.sin()
    return y, row + 0, copied, shared + 0, z


@both_forms
@pytest.mark.parametrize("function", [elementwise, reductions, indexing, writes])
def test_operators(function, core, tmp_path):
    check(Model(function), noise(3, 4, 6), tmp_path, core)


@both_forms
def test_images(core, tmp_path):
    def images(m, x):
        resize = F.interpolate
        return (
            *(m.same(x), m.up(x), m.up(x[0]), m.group(x), F.instance_norm(x), m.prelu(x)),
            *F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            F.avg_pool2d(x, 2, ceil_mode=True, divisor_override=3),
            *(F.adaptive_avg_pool2d(x, (4, 3)), F.adaptive_max_pool2d(x, 3), F.avg_pool1d(x[0], 2)),
            *(resize(x, scale_factor=1.7), resize(x[..., :2], (6, 82))),
            *(resize(x, (4, 9), mode="nearest-exact"), resize(x, None, 1.5, "bilinear")),
            resize(x, (9, 4), mode="bilinear", align_corners=True),
            resize(x, (3, 4), mode="bilinear", antialias=True),
            *(F.pixel_shuffle(x, 2), F.unfold(x, (2, 3), padding=1, stride=2)),
        )

    same = nn.Conv2d(4, 6, (2, 3), padding="same", groups=2).to(memory_format=torch.channels_last)
    up = nn.ConvTranspose2d(4, 2, 3, 2, 1, 1)
    model = Model(images, same=same, up=up, group=nn.GroupNorm(2, 4), prelu=nn.PReLU(4))
    check(model, noise(2, 4, 6, 7), tmp_path, core)


@both_forms
def test_sequences(core, tmp_path):
    def sequences(m, x):
        y, (hidden, memory) = m.lstm(x)
        heads = x.view(2, 3, 4, 2).transpose(1, 2)
        attend = F.scaled_dot_product_attention
        return (
            *(y, hidden, memory, *m.gru(x), *m.cell(x[0]), m.encoder(x), F.rms_norm(x, (8,))),
            attend(heads, heads[:, :2], heads[:, 2:], is_causal=True, enable_gqa=True),
            attend(x, x, x, x[..., :3] > 0.5, scale=0.3),
            *(torch.einsum("bij,bkj->bik", x, x), x @ m.whole, x @ m.part),
        )

    whole = noise(8, 8)
    model = Model(
        sequences,
        lstm=nn.LSTM(8, 3, 2, batch_first=True, bidirectional=True),
        gru=nn.GRU(8, 3, bias=False),
        cell=nn.LSTMCell(8, 2),
        encoder=nn.TransformerEncoderLayer(8, 2, 4, batch_first=True),
        whole=whole,
        part=whole.T[:, 1::3],
    )
    check(model, noise(2, 3, 8), tmp_path, core)


def test_symbolic_sizes(tmp_path):
    def sized(_, x):
        n = x.shape[0]
        return (
            x.reshape(n * 2, -1) + torch.arange(2 * n)[:, None],
            x[-1] / n,
            torch.ones(n, n).triu(),
        )

    model = Model(sized)
    shapes = {"x": {0: torch.export.Dim("n", max=9)}}
    source = save(model, noise(4, 6), tmp_path, dynamic_shapes=shapes)
    rtm = programs.convert(source, tmp_path / "model.rtm", *FLOAT)
    for length in (1, 9):
        assert_same(rtm, model, noise(length, 6))
    with pytest.raises(RuntimeError):
        programs.run(rtm, {"x": noise(10, 6).numpy()})
    assert_same(programs.convert(source, rtm, *FLOAT, "--dim", "x:0=1:12"), model, noise(12, 6))


@both_forms
def test_changed_buffers_are_states(core, tmp_path):
    def step(m, x):
        m.total.add_(x)
        m.cache[1] += m.total
        return (m.cache * 1,)

    def fresh():
        return Model(step, total=torch.zeros(3), cache=torch.ones(2, 3))

    x = noise(3)
    rtm = programs.convert(save(fresh(), x, tmp_path, core), tmp_path / "model.rtm", *FLOAT)
    frames, model = noise(4, 3), fresh()
    expected = torch.stack([model(frame)[0] for frame in frames])
    (actual,) = programs.run(rtm, {"x": frames.numpy()}, "--stream")
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["pt2e_static_cnn", "pt2e_dynamic_linear"])
def test_quantized_graphs_multiply_bytes(name, data, tmp_path):
    source = data.parent / "exports" / name / "model.pt2"
    if not source.exists():
        pytest.skip("there are no exports beside RT_TEST_DATA")
    assert int8_share(programs.convert(source, tmp_path / "model.rtm", *FLOAT)) == 1


def test_unsupported_operators_are_listed_together(tmp_path):
    model = Model(lambda _, x: (x.lgamma().lgamma(), x.digamma()))
    message = refusal(save(model, noise(3), tmp_path))
    assert "aten.lgamma, at node 'lgamma' and 1 more" in message
    assert "aten.digamma, at node 'digamma'" in message


def test_bad_archives_are_refused(tmp_path):
    source = save(Model(lambda m, x: m.layer(x), layer=nn.Linear(3, 2)), noise(3), tmp_path)

    def edited(end, change, new_end=None):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "bad.pt2", "w") as new:
            for name in old.namelist():
                data = change(old.read(name)) if name.endswith(end) else old.read(name)
                new.writestr(name.replace(end, new_end or end), data)
        return refusal(tmp_path / "bad.pt2")

    def pickled(text):
        config = json.loads(text)
        config["config"]["layer.bias"]["use_pickle"] = True
        return json.dumps(config)

    assert "'layer.bias' is pickled" in edited("weights_config.json", pickled)
    assert "before 2.9" in edited("weight_0", bytes, "model.pt")
    assert "too few" in edited("weight_0", lambda data: data[:-1])
    assert "cut off" in edited("models/model.json", lambda data: data[:-9])
    torch.save({}, tmp_path / "checkpoint.pt")
    assert "torch.export.save" in refusal(tmp_path / "checkpoint.pt")
