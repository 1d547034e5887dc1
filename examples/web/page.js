// The page's controls. The models run in worker.js, so that typing never waits for them.

/** @type {(selector: string, within?: ParentNode) => any} */
const find = (selector, within = document) => within.querySelector(selector);

/**
 * @param {string} tag
 * @param {string} className
 */
const element = (tag, className, textContent = "") =>
  Object.assign(document.createElement(tag), { className, textContent });

/**
 * Gives a section a worker of its own, and returns the function that sends it a request. While the
 * worker is busy, only the latest request waits.
 * @param {"photo" | "search"} name
 * @param {(score: number) => string} format
 */
function connect(name, format) {
  const section = find(`#${name}`);
  const worker = new Worker("worker.js", { type: "module", name });
  /** @type {import("./worker.js").Request | undefined} */
  let waiting;
  let busy = true;

  /** @param {import("./worker.js").Reply} reply */
  function show({ rows = [], status, failed = false, preview }) {
    const items = rows.map((row) => {
      const item = element("li", "");
      item.style.setProperty("--share", `${100 * Math.max(row.score, 0)}%`);
      item.append(element("span", "name", row.name), element("span", "score", format(row.score)));
      return item;
    });
    find(".results", section).replaceChildren(...items);
    find(".status", section).textContent = status;
    find(".status", section).classList.toggle("failed", failed);
    if (name === "photo") draw(preview);
  }

  function sendNext() {
    busy = waiting !== undefined;
    if (busy) worker.postMessage(waiting);
    waiting = undefined;
  }

  worker.onmessage = ({ data }) => {
    show(data);
    sendNext();
  };
  worker.onerror = () => show({ status: "The page's scripts did not load.", failed: true });
  return (/** @type {import("./worker.js").Request} */ request) => {
    waiting = request;
    if (!busy) sendNext();
  };
}

/** @param {ImageData | undefined} pixels */
function draw(pixels) {
  const canvas = find("#preview");
  canvas.hidden = !pixels;
  find("#hint").hidden = Boolean(pixels);
  if (!pixels) return;
  Object.assign(canvas, { width: pixels.width, height: pixels.height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}

const classify = connect("photo", (score) => `${(100 * score).toFixed(1)}%`);
find("#file").onchange = () => {
  const [photo] = find("#file").files;
  if (photo) classify({ photo });
  find("#file").value = "";
};
// A photo may be dropped anywhere. Otherwise the browser would leave the page to show it.
document.ondragover = (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  find("#drop").classList.add("over");
};
document.ondragleave = () => find("#drop").classList.remove("over");
document.ondrop = (event) => {
  find("#drop").classList.remove("over");
  const photo = event.dataTransfer?.files[0];
  if (!photo) return;
  event.preventDefault();
  classify({ photo });
};

const search = connect("search", (score) => score.toFixed(3));
const searchAgain = () => search({ query: find("#query").value, lines: find("#sentences").value });
find("#search").oninput = searchAgain;
searchAgain();
