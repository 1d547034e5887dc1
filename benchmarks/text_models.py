"""Converts text models from their hub folders with no flags, and compares them with transformers.

python -m benchmarks.text_models [NAME...]    # needs RT_TEST_DATA; exits with 1 above a bound
"""

import argparse
import csv
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import models, programs

COUNT = 32
# The converter's default bounds.
MOST_KL = 0.015
MOST_COSINE_DISTANCE = 0.005
MOST_RMS = 0.04
FOREIGN = [
    "Der Hund schläft unter dem alten Tisch in der Küche.",
    "Los niños juegan al fútbol en la playa cada verano.",
    "Кошка сидит на окне и смотрит на птиц.",
    "明日は友達と映画を見に行きます。",
]

# A text, or a pair of them.
Texts = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Trial:
    converted: Path
    model: Any
    tokenizer: Any

    def outputs(self, texts: tuple[str, ...]) -> tuple[list[torch.Tensor], Any]:
        """Those of librt, and those of transformers."""
        names = [port["name"] for port in programs.inspect(self.converted)["inputs"]]
        tokens = self.tokenizer(*texts, return_tensors="pt", return_token_type_ids=True)
        inputs = {name: tokens[name] for name in names}
        actual = programs.run(self.converted, inputs, "--skip-hash")
        return [torch.tensor(x) for x in actual], self.model(**inputs)

    def ask(self, command: str, texts: Sequence[str], *flags: str) -> Any:
        given = [part for text in texts for part in ("--text", text)]
        return json.loads(programs.call("rt", command, self.converted, *given, *flags, "--json"))


# The error as a share of its bound, and in words.
Verdict = tuple[float, str]


def embeddings(trial: Trial, texts: Texts) -> Verdict:
    actual = torch.tensor(trial.ask("embed", [text for text, *_ in texts])["embeddings"])
    states = [trial.model(**trial.tokenizer(*x, return_tensors="pt"))[0][0] for x in texts]
    cosines = torch.cosine_similarity(actual, torch.stack([x.mean(0) for x in states]))
    words = f"cosine {cosines.mean():.4f}, least {cosines.min():.4f}"
    return (1 - cosines.min().item()) / MOST_COSINE_DISTANCE, words


def relevance(trial: Trial, texts: Texts) -> Verdict:
    actual = [trial.ask("rerank", [b], "--query", a)["results"][0]["score"] for a, b in texts]
    expected = [trial.model(**trial.tokenizer(*x, return_tensors="pt"))[0].item() for x in texts]
    error = float(np.sqrt(np.mean(np.subtract(actual, expected) ** 2)) / np.std(expected))
    return error / MOST_RMS, f"RMS {error:.1%}"


def scores(trial: Trial, texts: Texts) -> Verdict:
    divergences, same = [], []
    for text in texts:
        actual, expected = trial.outputs(text)
        logits = [x for name, x in expected.items() if name.endswith("logits")]
        for ours, theirs in zip(actual, logits, strict=False):
            p, q = theirs.log_softmax(-1), ours.log_softmax(-1)
            divergences.append((p.exp() * (p - q)).sum(-1).flatten())
            same.append((p.argmax(-1) == q.argmax(-1)).flatten())
    kl = torch.cat(divergences).mean().item()
    return kl / MOST_KL, f"KL {kl:.2g}, {torch.cat(same).float().mean():.1%} agree"


def answers(trial: Trial, texts: Texts) -> Verdict:
    """Of an encoder-decoder, on the tokens that transformers writes."""
    divergences = []
    folder = trial.converted.parent
    for (text,) in texts:
        prompt = trial.tokenizer(text, return_tensors="pt").input_ids
        ids = trial.model.generate(prompt, max_new_tokens=40, do_sample=False)[:, :-1]
        flags: list[programs.Argument] = ["--output-dir", folder, "--skip-hash"]
        for name, tensor in (("prompt", prompt), ("ids", ids)):
            np.save(folder / f"{name}.npy", tensor)
            flags += ["--input", folder / f"{name}.npy"]
        programs.call("rt", "run", trial.converted, *flags)
        p = trial.model(prompt, decoder_input_ids=ids).logits.log_softmax(-1)
        q = torch.tensor(np.load(folder / "output_0.npy")).log_softmax(-1)
        divergences.append((p.exp() * (p - q)).sum(-1).flatten())
    kl = torch.cat(divergences).mean().item()
    return kl / MOST_KL, f"KL {kl:.2g}"


def read_texts(data: Path) -> dict[str, Texts]:
    def spread(items: Texts, count: int = COUNT) -> Texts:
        return items[:: len(items) // count][:count]

    with (data / "text/stsb-dev.csv").open(encoding="utf-8", newline="") as file:
        pairs = spread([(row[0], row[1]) for row in csv.reader(file)])
    reviews = (data / "text/sst2-dev.tsv").read_text("utf-8").splitlines()[1:]
    lines = (data / "text/wikitext2-test.txt").read_text("utf-8").splitlines()
    passages = [line.strip() for line in lines if 150 < len(line) < 350 and "<unk>" not in line]
    questions = ["Who is this about?", "When did it happen?", "Where was it?", "What happened?"]
    sentences: Texts = [*((first,) for first, _ in pairs), *((text,) for text in FOREIGN)]
    prompts = [f"summarize: {text}" for (text,) in spread([(text,) for text in passages], 8)]
    prompts += [f"translate English to German: {first}" for first, _ in pairs[::4]]
    return {
        "prompts": [(prompt,) for prompt in prompts],
        "sentences": sentences,
        "few sentences": sentences[-12:],
        "pairs": pairs,
        "reviews": spread([(max(line.split("\t"), key=len),) for line in reviews]),
        "passages": spread([(text,) for text in passages], COUNT // 2),
        "questions": spread(
            [(questions[len(text) % len(questions)], text) for text in passages], COUNT // 2
        ),
    }


MODELS: dict[str, tuple[str, Callable[[Trial, Texts], Verdict], str]] = {
    "mpnet": ("sentence-transformers/all-mpnet-base-v2", embeddings, "sentences"),
    "multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        embeddings,
        "sentences",
    ),
    "ms-marco": ("cross-encoder/ms-marco-MiniLM-L6-v2", relevance, "pairs"),
    "ner": ("dslim/bert-base-NER", scores, "passages"),
    "sst2": ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", scores, "reviews"),
    "squad": ("distilbert/distilbert-base-cased-distilled-squad", scores, "questions"),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", scores, "few sentences"),
    "gpt2": ("openai-community/gpt2", scores, "passages"),
    "flan-t5": ("google/flan-t5-small", answers, "prompts"),
}


def holds_bound(name: str, texts: dict[str, Texts], folder: Path) -> bool:
    repository, compare, kind = MODELS[name]
    source, target = models.hub_folder(repository), folder / f"{name}.rtm"
    conversion = programs.measured_convert(source, target)
    target.with_suffix(".txt").write_text(conversion.summary)
    architecture = transformers.AutoConfig.from_pretrained(source).architectures[0]
    loader = getattr(transformers, "AutoModel" if compare is embeddings else architecture)
    trial = Trial(
        target, loader.from_pretrained(source), transformers.AutoTokenizer.from_pretrained(source)
    )
    with torch.no_grad():
        share, words = compare(trial, texts[kind])
    print(
        f"| {repository} | {words}{'' if share <= 1 else ', ABOVE THE BOUND'} "
        f"| {target.stat().st_size / 1e6:.0f} | {conversion.cpu_seconds:.0f} |",
        flush=True,
    )
    return share <= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--keep", type=Path, help="a folder for the files and their summaries")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"no such model: {', '.join(unknown)}")
    data = models.data_folder()
    if data is None:
        parser.error("set RT_TEST_DATA to the folder of test data")
    texts = read_texts(data)
    print("| Model | Error | MB | CPU seconds to convert |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        passed = [holds_bound(name, texts, folder) for name in arguments.names or MODELS]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
