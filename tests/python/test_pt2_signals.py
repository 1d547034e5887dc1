"""Complex numbers, Fourier transforms and fake quantization in .pt2 files, against PyTorch."""

import numpy as np
import pytest
import torch
from checks import int8_share
from test_pt2 import FLOAT, Model, assert_same, both_forms, check, noise, refusal, save
from torch import fft, nn
from torch.ao import quantization

from benchmarks import programs


def real(*tensors):
    return [torch.view_as_real(z.resolve_conj()) if z.is_complex() else z for z in tensors]


def transforms(_, x):
    z = torch.complex(x, x.flip(0))
    return real(
        *(fft.fft(x), fft.ifft(x), fft.ifft(z, 5, 1, "ortho"), fft.fft(z, 9, 0, "forward")),
        *(fft.rfft(x, dim=1), fft.irfft(z), fft.irfft(z, 7, norm="forward"), fft.irfft(x, 4)),
        *(fft.rfft2(x), fft.irfft2(z, (4, 9)), fft.fftn(z), fft.ifft2(z, norm="ortho")),
        *(fft.rfftn(x, (4, 3), (2, 0)), fft.irfftn(z, dim=(2, 1)), fft.fftshift(z, 1)),
        *(fft.ifftshift(x), x[0, 0, :5] * fft.fftfreq(5, 0.5), x[0, 0, :5] * fft.rfftfreq(8)),
        *(
            x * torch.hann_window(6),
            x * torch.hamming_window(6, False),
            x * torch.blackman_window(6),
        ),
    )


@both_forms
def test_transforms(core, tmp_path):
    check(Model(transforms), noise(3, 5, 6), tmp_path, core)


def arithmetic(self, x):
    z, w = torch.view_as_complex(x.reshape(3, 2, 2)), self.turns
    y = z.real
    changed = z.clone()
    changed[1] = w[0] * 2
    changed.imag[:, 0] += 1
    changed *= w
    return real(
        *(z + w, y - z, 1 - z, torch.add(z, y, alpha=2), z * w, z * y, z / w, 2 / z, z / 3, -z),
        *(z.abs(), z.angle(), z.conj() * (1 + 2j), torch.exp(1j * y), z.log(), z.sqrt(), z**2),
        *(z**1.5, z.sgn(), torch.polar(y.abs(), z.imag), y.to(torch.complex64), z @ w.T, changed),
        *(torch.einsum("ab,cb->ac", z, w), torch.cat([z, y], -1), torch.stack([z, w], -1)),
        *(z.sum(-1), z.mean(0), z.T[1:], z[[2, 0]], z.unsqueeze(-1), *z.chunk(2, -1)),
        *(torch.where(y > 0, z, y), nn.functional.pad(z, (1, 0), value=2), torch.ones_like(z)),
    )


def test_complex_arithmetic(tmp_path):
    turns = torch.polar(torch.ones(3, 3), noise(3, 3)).T[:, 1:]
    check(Model(arithmetic, turns=turns), noise(3, 4), tmp_path, False)


def short_time(self, x):
    bins = torch.stft(x, 16, 4, window=self.window, return_complex=True)
    options = {"n_fft": 15, "hop_length": 4, "win_length": 10, "normalized": True}
    whole = torch.stft(x[0], **options, window=self.flat, onesided=False, return_complex=True)
    masked = bins * torch.sigmoid(bins.abs())
    return real(
        *(bins, whole, torch.stft(x, 8, center=False, window=self.flat[:8], return_complex=True)),
        torch.istft(masked, 16, 4, window=self.window),
        torch.istft(masked, 16, 4, window=self.window, length=30),
        torch.istft(whole, **options, window=self.flat, onesided=False),
        torch.istft(whole * 1j, **options, window=self.flat, onesided=False, return_complex=True),
    )


@both_forms
def test_stft_and_its_inverse(core, tmp_path):
    model = Model(short_time, window=torch.hann_window(16), flat=torch.hamming_window(10))
    check(model, noise(2, 50), tmp_path, core)


def test_stft_follows_the_length_of_the_signal(tmp_path):
    def spectrum(self, x):
        return [torch.stft(x, 16, 5, window=self.window, return_complex=True).abs()]

    model = Model(spectrum, window=torch.hann_window(16))
    source = save(model, noise(1, 50), tmp_path, dynamic_shapes=({1: torch.export.Dim.AUTO},))
    rtm = programs.convert(source, tmp_path / "model.rtm", *FLOAT, "--dim", "x:1=20:200")
    for length in (20, 123):
        assert_same(rtm, model, noise(1, length))


@pytest.mark.parametrize("length", [4096, 37 * 41, 10007, 2 * 521, 1 << 17])
def test_a_long_transform_takes_n_log_n(length, tmp_path):
    model = Model(lambda _, x: [*real(fft.rfft(x)), fft.irfft(fft.fft(x) * 1j, length)])
    x = noise(2, length)
    rtm = programs.convert(save(model, x, tmp_path), tmp_path / "model.rtm")
    for ours, theirs in zip(programs.run(rtm, {"x": x.numpy()}), model(x), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-5 * theirs.abs().max().item())
    work = sum(op["multiply_adds"] for op in programs.inspect(rtm)["operators"])
    assert work < 1000 * x.numel() * np.log2(length)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda _, x: fft.fft(x), "is complex; pass it as torch.view_as_real()"),
        (lambda _, x: fft.fft(x).sin().abs(), "(aten.sin): it is not supported on complex numbers"),
    ],
)
def test_other_uses_of_complex_numbers_are_refused(function, words, tmp_path):
    assert words in refusal(save(Model(function), noise(4), tmp_path))


def rounding(self, x):
    return [
        torch.fake_quantize_per_tensor_affine(x, 0.02, 3, -128, 127),
        torch.fake_quantize_per_tensor_affine(x, 0.3, 5, 0, 15),
        torch.fake_quantize_per_tensor_affine(x, 1e-4, 0, -32768, 32767),
        torch.fake_quantize_per_tensor_affine(x, self.scale[0], self.zero[0], 0, 255),
        torch.fake_quantize_per_channel_affine(x, self.scale, self.zero, 1, 0, 127),
        torch.fake_quantize_per_channel_affine(x, self.scale, self.zero + 0.3, 1, 0, 127),
        torch._fake_quantize_learnable_per_channel_affine(x, self.scale, self.zero + 0.7, 1, 0, 99),
    ]


def test_fake_quantization(tmp_path):
    scale, zero = torch.tensor([0.01, 0.1, 0.02]), torch.tensor([9, 0, 60], dtype=torch.int32)
    check(Model(rounding, scale=scale, zero=zero), noise(8, 3), tmp_path, False)


@pytest.mark.filterwarnings("ignore")
@both_forms
def test_a_trained_model_keeps_its_scales(core, tmp_path):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(576, 8)]
    layers = nn.Sequential(quantization.QuantStub(), *layers)
    layers.qconfig = quantization.get_default_qat_qconfig("x86")
    layers = quantization.prepare_qat(quantization.fuse_modules_qat(layers, ["1", "2", "3"]))
    x = noise(4, 3, 8, 8)
    layers(x)
    model = Model(lambda self, x: self.layers(x), layers=layers)
    if not core:
        assert "disable_observer" in refusal(save(model, x, tmp_path))
    model.apply(quantization.disable_observer)
    rtm = programs.convert(save(model, x, tmp_path, core), tmp_path / "model.rtm")
    assert int8_share(rtm) == 1
    step = layers[-1].activation_post_process.scale.item()
    np.testing.assert_allclose(
        programs.run(rtm, {"x": x.numpy()})[0], model(x).detach(), atol=1.01 * step
    )
