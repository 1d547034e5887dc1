"""Puts the example page, the JavaScript module and two converted models into a folder.

`make web-demo` runs this. Any static web server can serve the folder.
"""

import argparse
import json
import shutil
from pathlib import Path

from benchmarks import models, programs

HERE = Path(__file__).parent
MODULE = HERE.parents[1] / "build/wasm/web"


def write_labels(path: Path) -> None:
    import timm.data

    path.write_text(json.dumps(timm.data.ImageNetInfo().label_descriptions()))


def make_site(folder: Path) -> None:
    if not (MODULE / "rt-text.wasm").exists():
        raise SystemExit(f"{MODULE} lacks the build with the text library; run `make web`")
    shutil.copytree(MODULE, folder / "rt", dirs_exist_ok=True)
    for name in ("index.html", "style.css", "page.js", "worker.js"):
        shutil.copy(HERE / name, folder)
    programs.convert(
        models.resnet("resnet18"),
        folder / "resnet18.rtm",
        *("--camera-input", "--resize", "crop:256"),
        *("--mean", ",".join(map(str, models.IMAGENET_MEAN))),
        *("--std", ",".join(map(str, models.IMAGENET_DEVIATION))),
        *("--labels", models.cached("imagenet_labels.json", write_labels)),
    )
    programs.convert(
        models.minilm(),
        folder / "minilm.rtm",
        *models.MINILM_FLAGS,
        *("--tokenizer", models.minilm("tokenizer.json")),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    make_site(parser.parse_args().folder)
