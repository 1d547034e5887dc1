"""Runs a piece of JavaScript against the web module, in Node or in headless Chromium."""

import base64
import functools
import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.cross.machines import BUILD

MODULE = BUILD / "wasm/web"

# A script is the body of an async function. It sees `rt`, its own `data`, and these helpers.
FUNCTION = """async ({root, data, plain}) => {
  if (plain) WebAssembly.validate = () => false;
  const rt = await import(`${root}/module/rt.js`);
  const at = (path) => `${root}/${path}`;
  const decode = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const encode = ({buffer}) =>
    btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));
  const ARRAYS = {
    float32: Float32Array, float64: Float64Array, float16: Uint16Array, bfloat16: Uint16Array,
    bool: Uint8Array, int8: Int8Array, uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array,
    int32: Int32Array, uint32: Uint32Array, int64: BigInt64Array, uint64: BigUint64Array,
  };
  const run = (model, inputs) => {
    const named = model.inputs.map(({name, dtype}, i) =>
      [name, {data: new ARRAYS[dtype](decode(inputs[i].bytes).buffer), shape: inputs[i].shape}]);
    const outputs = model.run(Object.fromEntries(named));
    return model.outputs.map(({name}) =>
      ({bytes: encode(outputs[name].data), shape: outputs[name].shape}));
  };
  SCRIPT
}"""


def encoded(array):
    """A tensor as the scripts' run() takes and gives it."""
    return {"bytes": base64.b64encode(array.tobytes()).decode(), "shape": list(array.shape)}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder):
    """Gives the URL of a static server for the folder."""
    handler = functools.partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Host:
    """Scripts reach the files under `folder`. With `plain`, the host denies having relaxed SIMD."""

    def __init__(self, folder, plain=False):
        self.folder, self.plain = folder, plain
        if not (folder / "module").exists():
            (folder / "module").symlink_to(MODULE)

    def path(self, file):
        """What a script passes to at()."""
        return file.relative_to(self.folder).as_posix()


class Node(Host):
    def evaluate(self, script, data=None):
        program = f"""
            import {{readFileSync}} from "node:fs";
            const given = JSON.parse(readFileSync(0, "utf8"));
            console.log(JSON.stringify(await ({FUNCTION.replace("SCRIPT", script)})(given)));"""
        given = json.dumps({"root": self.folder.as_uri(), "data": data, "plain": self.plain})
        command = ["node", "--input-type=module", "--eval", program]
        result = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr[-4000:]
        return json.loads(result.stdout)


class Browser(Host):
    def __init__(self, folder, browser, url, plain=False):
        super().__init__(folder, plain)
        self.browser, self.url = browser, url

    def evaluate(self, script, data=None):
        with self.browser.new_page() as page:
            page.goto(self.url)
            given = {"root": self.url, "data": data, "plain": self.plain}
            # As JSON, since Playwright is slow to pass large objects.
            function = FUNCTION.replace("SCRIPT", script)
            wrapped = f"async (text) => JSON.stringify(await ({function})(JSON.parse(text)))"
            return json.loads(page.evaluate(wrapped, json.dumps(given)))
