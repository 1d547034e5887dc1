"""Detectors and segmenters, exported once into the cache folder. Each takes one square image."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import models

DETR = "facebook/detr-resnet-50"


def detr(side: int) -> Path:
    """With the two outputs that a detector's user reads."""

    def export(path: Path) -> None:
        import torch
        import transformers

        names = ["logits", "pred_boxes"]
        model = transformers.AutoModelForObjectDetection.from_pretrained(DETR).eval()
        model.register_forward_hook(lambda _, __, outputs: tuple(outputs[name] for name in names))
        image = torch.zeros(1, 3, side, side)
        torch.onnx.export(model, (image,), path, output_names=names, verbose=False)

    return models.cached(f"detr-{side}.onnx", export)


def untrained(name: str, build: Callable[[], Any], photos: Path, output: str) -> Path:
    """A model with seeded random weights, whose input is named as in the .npz of photos.

    Its batch normalizations take their statistics from a few of those photos. Without that, the
    activations would vanish after some layers, and no quantizer would have ranges to find.
    """

    def export(path: Path) -> None:
        import numpy as np
        import torch

        [(port, images)] = np.load(photos).items()
        batch = torch.from_numpy(images[:4])
        torch.manual_seed(0)
        model = build()
        torch.optim.swa_utils.update_bn([batch], model)
        torch.onnx.export(
            model.eval(),
            (batch[:1],),
            path,
            input_names=[port],
            output_names=[output],
            verbose=False,
        )

    return models.cached(f"{name}.onnx", export)


def lraspp(side: int, photos: Path) -> Path:
    """On MobileNetV3-Large, with the logits of 21 classes for each pixel."""

    def build() -> Any:
        from torchvision.models import segmentation

        return segmentation.lraspp_mobilenet_v3_large(weights=None, weights_backbone=None)

    return untrained(f"lraspp-{side}", build, photos, "out")


def yolo11n(side: int, photos: Path) -> Path:
    def build() -> Any:
        from benchmarks.yolo import Yolo11n

        return Yolo11n(side)

    return untrained(f"yolo11n-{side}", build, photos, "output0")
