"""The architecture of YOLO11n: 2.6 M parameters, and 3.3 G multiply-adds at 640 x 640.

It serves for timing, and is written from the published structure because its makers' package is
under the AGPL. The names in the docstrings are those of their diagrams.
"""

import torch
from torch import Tensor, nn

CLASSES = 80
STRIDES = (8, 16, 32)
# A box's distance to each side is a distribution over this many cells.
BINS = 16
HEAD_WIDTH = 64
KEY_WIDTH = 32


def convolution(
    inputs: int, outputs: int, taps: int = 1, stride: int = 1, groups: int = 1, silu: bool = True
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, taps, stride, taps // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, eps=1e-3),
        nn.SiLU() if silu else nn.Identity(),
    )


def depthwise(width: int, silu: bool = True) -> nn.Module:
    return convolution(width, width, 3, groups=width, silu=silu)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def bottleneck(width: int, hidden: int) -> nn.Module:
    return Residual(convolution(width, hidden, 3), convolution(hidden, width, 3))


class TwoPaths(nn.Module):
    """C3k: half of the channels pass through two bottlenecks, and half go around them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.through = nn.Sequential(
            convolution(width, half), bottleneck(half, half), bottleneck(half, half)
        )
        self.around = convolution(width, half)
        self.join = convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.through(x), self.around(x)], 1))


class Stage(nn.Module):
    """C3k2: joins two halves of `hidden` channels with what a block makes of the second."""

    def __init__(self, inputs: int, hidden: int, outputs: int, deep: bool = False) -> None:
        super().__init__()
        self.split = convolution(inputs, 2 * hidden)
        self.block = TwoPaths(hidden) if deep else bottleneck(hidden, hidden // 2)
        self.join = convolution(3 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.split(x).chunk(2, 1)
        return self.join(torch.cat([first, second, self.block(second)], 1))


class PoolingPyramid(nn.Module):
    """SPPF."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = convolution(width, width // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.join = convolution(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.narrow(x)]
        for _ in range(3):
            levels.append(self.pool(levels[-1]))
        return self.join(torch.cat(levels, 1))


class Attention(nn.Module):
    """Over all positions, which a depthwise convolution of the values encodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH
        self.qkv = convolution(width, width + 2 * self.heads * KEY_WIDTH, silu=False)
        self.position = depthwise(width, silu=False)
        self.project = convolution(width, width, silu=False)

    def forward(self, x: Tensor) -> Tensor:
        by_head = self.qkv(x).view(len(x), self.heads, 2 * KEY_WIDTH + HEAD_WIDTH, -1)
        queries, keys, values = by_head.split([KEY_WIDTH, KEY_WIDTH, HEAD_WIDTH], 2)
        weights = (queries.mT @ keys * KEY_WIDTH**-0.5).softmax(-1)
        attended = (values @ weights.mT).view(x.shape)
        return self.project(attended + self.position(values.reshape(x.shape)))


class AttentionStage(nn.Module):
    """C2PSA: half of the channels pass through a transformer block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.split = convolution(width, width)
        self.block = nn.Sequential(
            Residual(Attention(half)),
            Residual(convolution(half, width), convolution(width, half, silu=False)),
        )
        self.join = convolution(width, width)

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.split(x).chunk(2, 1)
        return self.join(torch.cat([first, self.block(second)], 1))


class Head(nn.Module):
    """For each cell of one level, the logits of its distances and then those of the classes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        sides = 4 * BINS
        self.box = nn.Sequential(
            convolution(width, sides, 3), convolution(sides, sides, 3), nn.Conv2d(sides, sides, 1)
        )
        self.classes = nn.Sequential(
            depthwise(width),
            convolution(width, CLASSES),
            depthwise(CLASSES),
            convolution(CLASSES, CLASSES),
            nn.Conv2d(CLASSES, CLASSES, 1),
        )
        # As after training, nearly all scores are close to 0.
        nn.init.constant_(self.classes[-1].bias, -4)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.box(x), self.classes(x)], 1).flatten(2)


class Decoder(nn.Module):
    """From the heads' logits to each box's centre and size in pixels, and its classes' scores."""

    def __init__(self, side: int) -> None:
        super().__init__()
        cells = [(x, y, s) for s in STRIDES for y in range(side // s) for x in range(side // s)]
        columns = torch.tensor(cells, dtype=torch.float32).T.contiguous()
        self.centres = nn.Buffer(columns[None, :2] + 0.5)
        self.strides = nn.Buffer(columns[2:].clone())
        self.bins = nn.Buffer(torch.arange(BINS, dtype=torch.float32).view(1, BINS, 1, 1))

    def forward(self, logits: Tensor) -> Tensor:
        sides, classes = logits.split([4 * BINS, CLASSES], 1)
        shares = sides.view(len(logits), 4, BINS, -1).transpose(1, 2).softmax(1)
        distances = nn.functional.conv2d(shares, self.bins).view(len(logits), 4, -1)
        before, after = distances.chunk(2, 1)
        low, high = self.centres - before, self.centres + after
        boxes = torch.cat([(low + high) / 2, high - low], 1) * self.strides
        return torch.cat([boxes, classes.sigmoid()], 1)


class Yolo11n(nn.Module):
    """For square images of that side. A layer's number is the stride of its result."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.backbone8 = nn.Sequential(
            convolution(3, 16, 3, 2),
            convolution(16, 32, 3, 2),
            Stage(32, 16, 64),
            convolution(64, 64, 3, 2),
            Stage(64, 32, 128),
        )
        self.backbone16 = nn.Sequential(convolution(128, 128, 3, 2), Stage(128, 64, 128, deep=True))
        self.backbone32 = nn.Sequential(
            convolution(128, 256, 3, 2),
            Stage(256, 128, 256, deep=True),
            PoolingPyramid(256),
            AttentionStage(256),
        )
        self.enlarge = nn.Upsample(scale_factor=2)
        self.middle16 = Stage(384, 64, 128)
        self.neck8 = Stage(256, 32, 64)
        self.shrink16 = convolution(64, 64, 3, 2)
        self.neck16 = Stage(192, 64, 128)
        self.shrink32 = convolution(128, 128, 3, 2)
        self.neck32 = Stage(384, 128, 256, deep=True)
        self.heads = nn.ModuleList(map(Head, (64, 128, 256)))
        self.decoder = Decoder(side)

    def forward(self, images: Tensor) -> Tensor:
        fine = self.backbone8(images)
        medium = self.backbone16(fine)
        coarse = self.backbone32(medium)
        medium = self.middle16(torch.cat([self.enlarge(coarse), medium], 1))
        fine = self.neck8(torch.cat([self.enlarge(medium), fine], 1))
        medium = self.neck16(torch.cat([self.shrink16(fine), medium], 1))
        coarse = self.neck32(torch.cat([self.shrink32(medium), coarse], 1))
        levels = zip(self.heads, (fine, medium, coarse), strict=True)
        return self.decoder(torch.cat([head(x) for head, x in levels], 2))
