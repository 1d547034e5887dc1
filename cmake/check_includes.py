#!/usr/bin/env python3
"""Checks that includes point one way: from a part of the project to the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. A file belongs to the part that is the longest prefix of its path. It may
# include its own part and those of lower layers, but not the others of its layer.
LAYERS = [
    ["schema/", "kernels/", "runtime/include/"],
    ["kernels/generic/"],
    [
        "kernels/drivers/",
        "kernels/scalar/",
        "kernels/x86/",
        "kernels/arm/",
        "kernels/riscv/",
        "kernels/dsp/",
        "kernels/wasm/",
        "kernels/helium/",
        "runtime/core/base/",
    ],
    ["runtime/core/ops/", "runtime/platform/"],
    ["runtime/core/"],
    ["runtime/core/c/", "runtime/files/", "runtime/tool/embed/"],
    ["runtime/tasks/image/", "runtime/tasks/text/", "runtime/python/", "runtime/web/"],
    ["runtime/files/photo/", "runtime/files/sound/", "runtime/tasks/audio/"],
    ["runtime/tool/", "converter/"],
    ["converter/ir/", "converter/targets/"],
    ["converter/lower/", "converter/writer/", "converter/options.h", "converter/images/"],
    ["converter/frontends/", "converter/passes/"],
    [f"converter/frontends/{name}/" for name in ("hub", "onnx", "pt2", "stablehlo", "tflite")],
    ["converter/measure/"],
    ["converter/samples/"],
    ["converter/frontends/frontend.", "converter/quantize/"],
    ["converter/labels/", "converter/text/"],
    ["converter/tasks/"],
    ["converter/convert."],
    ["converter/report/"],
    ["converter/tool/"],
    ["tests/"],
    ["benchmarks/"],
]
LAYER_OF = {part: index for index, layer in enumerate(LAYERS) for part in layer}
# Files under these may include nothing of the project but the prefixes given.
CONFINED = {
    "kernels/": ("kernels/",),
    "examples/": ("runtime/include/",),
    "toolchains/": (),
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
FOLDERS = sorted({part.split("/")[0] for part in [*LAYER_OF, *CONFINED]})


def part_of(path: str) -> str | None:
    return max((part for part in LAYER_OF if path.startswith(part)), key=len, default=None)


def may_include(source: str, header: str) -> bool:
    for folder, allowed in CONFINED.items():
        if source.startswith(folder) and not header.startswith(allowed):
            return False
    own, other = part_of(source), part_of(header)
    if own is None or other is None:
        return source.startswith(tuple(CONFINED))
    return own == other or LAYER_OF[other] < LAYER_OF[own]


def headers_of(text: str) -> Iterator[str]:
    """Those of the project, as paths from its root."""
    for name in INCLUDE.findall(text):
        if name.startswith("rt/"):
            yield f"runtime/include/{name}"
        elif name.split("/")[0] in (*FOLDERS, ".."):
            yield name


def faults(root: Path) -> Iterator[str]:
    for folder in FOLDERS:
        for file in sorted((root / folder).rglob("*")):
            if file.suffix in (".c", ".cpp", ".h", ".in"):
                source = file.relative_to(root).as_posix()
                for header in headers_of(file.read_text()):
                    if not may_include(source, header):
                        yield f"{source} may not include {header}"


def main() -> int:
    found = list(faults(Path(__file__).resolve().parent.parent))
    if found:
        print(*found, "The layers are listed in cmake/check_includes.py.", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
