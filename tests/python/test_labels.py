"""--labels, in the forms in which people save them."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node

from benchmarks import programs

# More than ten, since "10" sorts before "2".
NAMES = ["tench, Tinca tinca", "grün", 'a "b"', "no", "007", "cock's comb", *"cdefg", "🐈"]
BY_INDEX = dict(enumerate(NAMES))
BY_NAME = {name: index for index, name in BY_INDEX.items()}
ROWS = [*BY_INDEX.items()]


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def lines(form, start=0):
    return "".join(form.format(index + start, name) + "\n" for index, name in ROWS)


FORMS = {
    "plain.txt": lines("{1}"),
    "spaces.txt": lines("{} {}"),
    "aligned.txt": lines("{:3}  {}\n"),
    "colons.txt": lines("{}: {}"),
    "commas.txt": lines("{},{}"),
    "tabs.txt": table(*ROWS, delimiter="\t"),
    "from_one.txt": lines("{}. {}", 1),
    "python_dict.txt": repr(BY_INDEX).replace(", 1", ",\n 1"),
    "python_list.txt": repr(NAMES),
    "list.json": json.dumps(NAMES),
    "list_without_extension": json.dumps(NAMES, indent=2),
    "map.json": json.dumps(BY_INDEX),
    "inverse.json": json.dumps(BY_NAME, sort_keys=True),
    "config.json": json.dumps({"hidden_size": 8, "id2label": BY_INDEX, "label2id": BY_NAME}),
    "keras.json": json.dumps({index: [f"n{index:08}", name] for index, name in ROWS}),
    "coco.json": json.dumps({"categories": [{"id": i + 1, "name": n} for i, n in ROWS[::-1]]}),
    "list.yaml": "nc: 12\nnames:\n" + lines("- {1}") + "path: ../data\n",
    "flow.yml": f"names: {NAMES}  # As YOLOv5 has them.\n",
    "map.yaml": "# Classes\nnames:\n" + lines("  {}: {}"),
    "yaml.txt": "names:\n" + lines("  - {1!r}"),
    "header.csv": table(["id", "name"], *ROWS[::-1]),
    "header.txt": table(["Class ID", "Class Name"], *ROWS),
    "pandas.csv": table(["", "label"], *ROWS),
    "audioset.csv": table(["index", "mid", "display_name"], *((i, "/m/0", n) for i, n in ROWS)),
    "numeric_label.csv": table(["name", "label"], *(row[::-1] for row in ROWS[::-1])),
    "counts.csv": table(["label", "count"], *((name, 7) for name in NAMES)),
    "excel.csv": table(["My classes", ""], [], ["Nr", "Tier"], *ROWS, ["", ""], delimiter=";"),
    "header.tsv": table(["index", "label"], *ROWS[:3], [], *ROWS[3:], delimiter="\t"),
    "no_header.csv": table(*ROWS),
    "column.csv": table(["label"], *([name] for name in NAMES)),
    "bare_column.csv": table(*([name] for name in NAMES), quoting=csv.QUOTE_ALL),
}


@pytest.fixture(autouse=True)
def classifier(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scores = np.zeros((1, len(NAMES)), np.float32)
    onnx.save(Graph([node("Neg", ["x"], ["y"])], {"x": scores}).model(), "net.onnx")


def attempt(file, text, encoding="utf-8", newline="\n"):
    Path(file).write_text(text, encoding, newline=newline)
    return programs.attempt("convert", "net.onnx", "-o", "net.rtm", "--labels", file)


def assert_stored(names):
    text = "\n".join(names).encode()
    assert len(text).to_bytes(4, "little") + text + b"\0" in Path("net.rtm").read_bytes()


@pytest.mark.parametrize("file", FORMS)
def test_each_form_gives_the_same_names(file):
    for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
        result = attempt(file, FORMS[file] + "\n", encoding, newline)
        assert (result.returncode, result.stderr) == (0, "")
        assert_stored(NAMES)


@pytest.mark.parametrize(
    "names",
    [
        ["[PAD]", *NAMES[2:], "[MASK]"],
        ["label, tag", *NAMES[1:]],
        ["name", *NAMES[1:]],
        [f"{10 * index} km/h" for index in BY_INDEX],
        [f"{index}.5" for index in BY_INDEX],
        [f"{index / 2:g} l" for index in BY_INDEX],
        [str(index) for index in BY_INDEX],
    ],
)
def test_a_plain_list_keeps_names_that_resemble_another_form(names):
    assert attempt("labels.txt", "\n".join(names)).stderr == ""
    assert_stored(names)


def test_numbers_that_may_be_names_are_kept_with_a_warning():
    text = lines("{} stars", 1)
    assert "parts of the names" in attempt("labels.txt", text).stderr
    assert_stored(text.splitlines())


def test_an_index_that_is_left_out_keeps_its_place():
    text = json.dumps({index: name for index, name in ROWS if index != 2})
    assert "index 2" in attempt("labels.json", text).stderr
    assert_stored([*NAMES[:2], "", *NAMES[3:]])


ALIASES = "a: &a [" + "x, " * 99 + "]\nb: &b [" + "*a, " * 99 + "]\nnames: [" + "*b, " * 99 + "]"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.txt", "0 cat\n1 dog\n1 fox\n", "index 1 to both 'dog' and 'fox'"),
        ("a.json", '["cat", "dog"', "neither JSON nor YAML"),
        ("a.json", '{"hidden_act": "gelu"}', "'id2label'"),
        ("a.json", '{"0": "cat", "note": "mine"}', "the key 'note'"),
        ("a.json", '{"-1": "cat"}', "the index -1"),
        ("a.json", '{"99999999999": "cat"}', "the index 99999999999"),
        ("a.json", '["cat\\ndog"]', "line break"),
        ("a.json", '["cat", null]', "'[1]' is missing"),
        ("a.json", "[]", "no labels"),
        ("a.yaml", "names:\n  0: cat\n  0: dog\n", "given twice"),
        ("a.yaml", ALIASES, "aliases"),
        ("a.csv", "cat,Katze\ndog,Hund\n", "which column"),
        ("a.csv", 'id,name\n0,"cat\n1,dog\n', "double quote"),
        ("a.csv", "id,name\n0,tench, Tinca tinca\n", "more fields than the header"),
        ("a.csv", "index,name\n0,cat\n,dog\n", "whole number in each row"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_named(file, text, cause):
    result = attempt(file, text)
    assert (result.returncode, Path("net.rtm").exists()) == (1, False)
    assert file in result.stderr
    assert cause in result.stderr
