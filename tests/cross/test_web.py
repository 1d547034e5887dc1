"""The JavaScript module and its example page give the desktop's bytes and answers."""

import base64
import json

import numpy as np
import pytest
from PIL import Image

from benchmarks import models, programs
from examples.web.make_site import make_site
from tests.cross.test_same_bits import convert_cnn, convert_minilm
from tests.cross.web_hosts import MODULE, Browser, Node, chromium, encoded, serving
from tests.python.onnx_graphs import Graph, node, normal

long = pytest.mark.long
NAMES = ["tea", "café", "<b>東</b>"]
PIXELS = np.random.default_rng(0).integers(0, 256, (45, 70, 3), np.uint8)
TEXTS = ["Cafe\u0301 東京, 12 o'clock 🦊", "", "word " * 300, "The fox sleeps."]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(
    scope="module",
    params=["node", pytest.param("chromium", marks=long), pytest.param("plain", marks=long)],
)
def host(request, tmp_path_factory):
    """The last is Chromium with the builds that have no relaxed SIMD."""
    folder = tmp_path_factory.getbasetemp()
    if request.param == "node":
        yield Node(folder, plain=True)
        return
    with serving(folder) as url:
        yield Browser(folder, request.getfixturevalue("browser"), url, request.param == "plain")


@pytest.mark.parametrize("name", ["rt-core.wasm", "rt-core-relaxed.wasm"])
def test_size(name):
    files = [name, "rt.js", "instance.js"]
    assert sum((MODULE / file).stat().st_size for file in files) <= 500_000


def recorded_arrays(example):
    with (example / "runs.npy").open("rb") as file:
        while file.peek(1):
            yield encoded(np.load(file))


def test_every_operator(host, examples):
    cases = {host.path(each): list(recorded_arrays(each)) for each in examples}
    script = """
        const found = {};
        let isa;
        for (const [folder, arrays] of Object.entries(data)) {
          const model = await rt.Model.load(at(`${folder}/model.rtm`), {checkFinite: false});
          const replayed = (found[folder] = []);
          while (replayed.length < arrays.length) {
            const inputs = arrays.slice(replayed.length, replayed.length + model.inputs.length);
            replayed.push(...inputs, ...run(model, inputs));
          }
          isa = model.isa;
        }
        return [found, isa];"""
    found, isa = host.evaluate(script, cases)
    assert [name for name in cases if found[name] != cases[name]] == []
    assert isa == "simd128" if host.plain else isa.startswith("relaxed")


@pytest.fixture(scope="module", params=["cnn-none", "cnn-static", "minilm-dynamic"])
def native_run(request, tmp_path_factory):
    name, mode = request.param.split("-")
    convert = {"cnn": convert_cnn, "minilm": convert_minilm}[name]
    model, inputs = convert(tmp_path_factory.mktemp(name), mode)
    ordered = [encoded(inputs[port["name"]]) for port in programs.inspect(model)["inputs"]]
    return model, ordered, [encoded(output) for output in programs.run(model, inputs)]


@long
@pytest.mark.parametrize("taken", [0, 2], ids=["low", "above-2-GB"])
def test_models(host, native_run, taken):
    model, inputs, expected = native_run
    script = """
        const instantiate = WebAssembly.instantiate;
        WebAssembly.instantiate = async (...values) => {
          const made = await instantiate(...values);
          if (!values[1].rt) return made;
          for (let i = 0; i < data.taken; ++i) if (!made.exports.allocate(1.1e9)) throw "no room";
          return made;
        };
        return run(await rt.Model.load(at(data.model)), data.inputs);"""
    given = {"model": host.path(model), "inputs": inputs, "taken": taken}
    same = host.evaluate(script, given) == expected
    assert same


def image_model(folder, task):
    """Its answers depend on every pixel."""
    channels = 7 if task == "detect" else 3
    nodes = [node("Conv", ["x", "w"], ["a"], strides=[8, 8])]
    nodes += {
        "classify": [node("GlobalAveragePool", ["a"], ["b"]), node("Flatten", ["b"], ["y"])],
        "detect": [node("Sigmoid", ["a"], ["b"]), node("Reshape", ["b", "shape"], ["y"])],
        "segment": [node("Identity", ["a"], ["y"])],
    }[task]
    constants = {"w": normal(channels, 3, 8, 8) / 4, "shape": np.array([1, 7, 16])}
    layouts = {"detect": "yolov8,coordinates=fractions,activation=none", "segment": "chw"}
    (folder / "labels.json").write_text(json.dumps(NAMES))
    return Graph(nodes, {"x": normal(1, 3, 32, 32)}, constants).convert(
        folder,
        *("--camera-input", "--resize", "letterbox", "--mean", "0.5", "--std", "0.25"),
        *("--labels", folder / "labels.json", "--task", layouts.get(task, task)),
    )


@pytest.mark.parametrize("task", ["classify", "detect", "segment"])
def test_photos(host, task, tmp_path):
    model = image_model(tmp_path, task)
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    expected = json.loads(programs.call("rt", "run", model, "-i", tmp_path / "a.png", "--json"))
    script = """
        const model = await rt.Model.load(at(data.model));
        const pixels = globalThis.document
          ? await rt.readPhoto(await (await fetch(at(data.photo))).blob())
          : {data: decode(data.pixels.bytes), width: 70, height: 45};
        return [[...model[model.task](pixels)], model.label(2)];"""
    given = {"model": host.path(model), "photo": host.path(tmp_path / "a.png")}
    found, label = host.evaluate(script, {**given, "pixels": encoded(PIXELS)})
    assert label == NAMES[2]
    if task == "segment":
        assert len(set(found)) == 3
        assert found == np.repeat(expected["mask"]["classes"], expected["mask"]["lengths"]).tolist()
        return
    entries = expected["classes" if task == "classify" else "boxes"]
    assert len(entries) > 2
    for ours, theirs in zip(found, entries, strict=True):
        assert (ours["classIndex"], ours["label"]) == (theirs["class"], theirs["label"])
        # The tool rounds what it prints.
        assert ours["probability"] == pytest.approx(theirs["probability"], abs=1e-7)
        box = [ours[side] for side in ("left", "top", "right", "bottom") if side in ours]
        assert box == pytest.approx(theirs.get("box", []), abs=0.0051)


MISTAKES = {
    "rt.Model.load(at('absent.rtm'))": ("System", "absent.rtm"),
    "rt.Model.load(new Uint8Array(999))": ("InvalidModel", ".rtm"),
    "rt.Model.load(7)": ("InvalidArgument", "give the model as"),
    "rt.Model.load(at(data), {isa: 'avx2'})": ("Unsupported", "avx2"),
    "rt.Model.load(at(data), {maxWork: 1})": ("OverLimit", "limit"),
    "model.run()": ("InvalidArgument", "'x'"),
    "model.run(new Uint8Array(3072))": ("InvalidArgument", "by name"),
    "model.run({z: new Uint8Array(3072)})": ("InvalidArgument", "'z'"),
    "model.run({x: new Float32Array(3072)})": ("InvalidArgument", "Uint8Array"),
    "model.run({x: null})": ("InvalidArgument", "Uint8Array"),
    "model.run({x: new Uint8Array(5)})": ("InvalidArgument", "needs 3072"),
    "model.run({x: {data: new Uint8Array(6), shape: [2, 3]}})": ("InvalidArgument", "'x'"),
    "model.run({x: {data: new Uint8Array(6), shape: [-2, -3]}})": ("InvalidArgument", "whole"),
    "model.classify({...grey, width: 3})": ("InvalidArgument", "4 bytes are not 3 x 2"),
    "model.classify(grey, {top: 1.5})": ("InvalidArgument", "top must be"),
    "model.classify(grey, {top: 2 ** 31 - 1})": ("OutOfMemory", "fewer"),
    "model.classify(grey, {fit: 'zoom'})": ("InvalidArgument", "letterbox"),
    "model.detect(grey, {iou: NaN})": ("InvalidArgument", "iou must be"),
    "model.detect(grey)": ("InvalidArgument", "classif"),
}


def test_mistakes_are_named_and_leave_the_model_usable(host, tmp_path):
    script = f"""
        const model = await rt.Model.load(at(data));
        const grey = {{data: Uint8Array.of(0, 50, 100, 250), width: 2, height: 2}};
        const faults = [];
        for (const attempt of [{", ".join(f"async () => {call}" for call in MISTAKES)}]) {{
          faults.push(await attempt().then(() => [], (error) => [error.code, error.message]));
        }}
        const fresh = await rt.Model.load(at(data));
        return [faults, model.classify(grey), fresh.classify(grey)];"""
    faults, after, fresh = host.evaluate(script, host.path(image_model(tmp_path, "classify")))
    for (call, (code, words)), fault in zip(MISTAKES.items(), faults, strict=True):
        assert fault[:1] == [code] and words in fault[1], (call, fault)
    assert after == fresh


def test_state_is_carried_and_reset(host, tmp_path):
    nodes = [node("Add", ["x", "total"], ["next"]), node("Neg", ["next"], ["y"])]
    graph = Graph(nodes, {"x": normal(2), "total": normal(2)}, outputs=["y", "next"])
    script = """
        const model = await rt.Model.load(at(data));
        const results = [model.run({x: Float32Array.of(1, 2)}), model.run()];
        model.resetState();
        return [...results, model.run()].map(({y}) => [...y.data]);"""
    model = graph.convert(tmp_path, "--state", "total=next")
    assert host.evaluate(script, host.path(model)) == [[-1, -2], [-2, -4], [-1, -2]]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    make_site(folder)
    return folder


def native_json(command, model, *flags):
    return json.loads(programs.call("rt", command, model, *flags, "--json"))


@long
def test_encoder(host, site, tmp_path):
    flags = [word for text in TEXTS for word in ("--text", text)]
    script = """
        const encoder = await rt.Encoder.load(at(data.model));
        const fault = (error) => [error.code, error.message];
        return {
          embeddings: data.texts.map((text) => [...encoder.embed(text).values]),
          truncated: data.texts.map((text) => encoder.embed(text).truncated),
          ranking: encoder.rerank("fox", data.texts),
          classes: await (async () => encoder.classify("fox"))().catch(fault),
          damaged: await rt.Encoder.load(at(data.image)).catch(fault),
        };"""
    given = {"model": host.path(site / "minilm.rtm"), "texts": TEXTS}
    found = host.evaluate(script, {**given, "image": host.path(image_model(tmp_path, "classify"))})
    expected = native_json("embed", site / "minilm.rtm", *flags)["embeddings"]
    np.testing.assert_array_equal(np.float32(found["embeddings"]), np.float32(expected))
    assert found["truncated"] == [0, 0, 302 - 256, 0]
    ranking = native_json("rerank", site / "minilm.rtm", "--query", "fox", *flags)["results"]
    assert [(each["index"], np.float32(each["score"])) for each in found["ranking"]] == [
        (each["index"], np.float32(each["score"])) for each in ranking
    ]
    assert "embed" in found["classes"][1]
    assert "tokenizer" in found["damaged"][1]


@long
def test_text_classes(host, tmp_path):
    from tests.python.tiny_encoder import write_tiny_encoder

    write_tiny_encoder(tmp_path, "ForSequenceClassification", num_labels=3)
    model = programs.convert(tmp_path, tmp_path / "model.rtm")
    script = """
        const encoder = await rt.Encoder.load(at(data));
        return encoder.classify("the red fox", {pair: "sleeps"}).labels;"""
    found = host.evaluate(script, host.path(model))
    expected = native_json("classify", model, "--text", "the red fox", "--pair", "sleeps")
    assert [(each["index"], each["name"], np.float32(each["score"])) for each in found] == [
        (each["index"], each["label"], np.float32(each["score"]))
        for each in expected["results"][0]["labels"]
    ]


@long
def test_an_encoder_survives_a_full_memory(host, tmp_path):
    graph = Graph(
        [node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        {"input_ids": np.zeros((1, 4), np.int64)},
        {"table": normal(30522, 2)},
        axes={"input_ids": {1: "length"}},
    )
    flags = ("--dim", "length=1:16", "--tokenizer", models.minilm("tokenizer.json"))
    model = graph.convert(tmp_path, *flags)
    script = """
        const instantiate = WebAssembly.instantiate;
        let heap;
        WebAssembly.instantiate = async (...values) => {
          const made = await instantiate(...values);
          if (values[1].rt) heap = made.exports;
          return made;
        };
        const encoder = await rt.Encoder.load(at(data));
        // The text then fits once, but the library cannot copy it.
        const room = heap.allocate(300000), taken = [];
        for (let bytes = 2 ** 30; bytes >= 2 ** 16; bytes /= 2) {
          for (let piece; (piece = heap.allocate(bytes)); ) taken.push(piece);
        }
        heap.release(room);
        const fault = await (async () => encoder.embed("a ".repeat(100000)))().catch((e) => e);
        for (const piece of taken) heap.release(piece);
        return [fault.code, fault.message, [...encoder.embed("a fox").values]];"""
    code, message, values = host.evaluate(script, host.path(model))
    assert code == "OutOfMemory" and "WebAssembly" not in message
    assert (
        values
        == np.float32(native_json("embed", model, "--text", "a fox")["embeddings"][0]).tolist()
    )


def drop(page, name, content):
    transfer = page.evaluate_handle(
        """([name, text]) => {
          const transfer = new DataTransfer();
          const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
          transfer.items.add(new File([bytes], name));
          return transfer;
        }""",
        [name, base64.b64encode(content).decode()],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


@long
def test_example_page(browser, site, tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    photo = tmp_path / "photo.png"
    data = models.data_folder()
    (Image.open(data / "imagenet/002.jpg") if data else Image.fromarray(PIXELS)).save(photo)
    classes = native_json("run", site / "resnet18.rtm", "--input", photo)["classes"]
    with serving(site) as url, browser.new_page(viewport={"width": 1200, "height": 780}) as page:
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.context.on("request", lambda request: requests.append(request.url))
        page.goto(url)

        drop(page, "notes.txt", b"not a photo")
        expect(page.locator("#photo .status")).to_contain_text("cannot decode")
        drop(page, photo.name, photo.read_bytes())
        expect(page.locator("#photo .name")).to_have_text([each["label"] for each in classes])
        shares = [f"{100 * each['probability']:.1f}%" for each in classes]
        expect(page.locator("#photo .score")).to_have_text(shares)

        best = page.locator("#search .name").first
        expect(best).to_contain_text("saves a lot of battery")
        page.screenshot(path=tmp_path / "page.png")
        page.fill("#query", "baking bread")
        expect(best).to_contain_text("Knead the dough")
        page.fill("#sentences", "<img src=x> Loaves in the oven\nA red car")
        expect(best).to_have_text("<img src=x> Loaves in the oven")
    assert faults == []
    assert all(request.startswith(url) for request in requests)
