"""PyTorch's branches and loops, against PyTorch."""

import zipfile

import torch
from test_pt2 import FLOAT, Model, assert_same, noise, refusal, save
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop

from benchmarks import programs


def steered(m, x):
    def halve(count, v):
        return count + 1, torch.cond(v.max() > 1, lambda u: u / 4, lambda u: u / 2, (v,))

    def step(h, row):
        h = torch.tanh(m.layer(h) + row)
        return h, h * 2

    start = x.new_zeros((), dtype=torch.int64)
    return (
        torch.cond(x.sum() > 0, lambda v: m.layer(v), lambda v: v[:1] * v.shape[0], (x,)),
        torch.cond(x.shape[0] > 4, torch.sin, torch.cos, (x,)),
        *while_loop(lambda _, v: v.abs().sum() > 1, halve, (start, x)),
        *scan(step, x[0].clone(), x, reverse=True),
        map_rows(lambda row, factor: row.flip(0) * factor, x, x[0].clone()),
    )


def reference(m, x):
    """The same in plain Python, since each of those functions would be compiled."""
    count, v = torch.tensor(0), x
    while v.abs().sum() > 1:
        count, v = count + 1, v / (4 if v.max() > 1 else 2)
    h, doubled = x[0], []
    for row in x.flip(0):
        h = torch.tanh(m.layer(h) + row)
        doubled.insert(0, h * 2)
    return (
        m.layer(x) if x.sum() > 0 else x[:1] * len(x),
        x.sin() if len(x) > 4 else x.cos(),
        *(count, v, h, torch.stack(doubled), x.flip(1) * x[0]),
    )


def test_branches_and_loops(tmp_path):
    torch.manual_seed(0)
    model = Model(steered, layer=nn.Linear(3, 3)).requires_grad_(False)
    rows = torch.export.Dim("rows", min=2, max=9)
    source = save(model, noise(5, 3), tmp_path, dynamic_shapes=({0: rows},))
    rtm = programs.convert(source, tmp_path / "model.rtm", *FLOAT)
    assert "Recurrent" in [op["type"] for op in programs.inspect(rtm)["operators"]]
    for x in (noise(9, 3), -noise(9, 3), noise(2, 3) / 100):
        assert_same(rtm, Model(reference, layer=model.layer), x)

    # The change would be lost, since a block gets values and not memory.
    changed = tmp_path / "changed.pt2"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"aten.sin.", b"aten.sin_."))
    assert "in place; clone that first" in refusal(changed)
