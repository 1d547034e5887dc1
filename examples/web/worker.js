// Runs one of the page's two models, as the worker's name says. It replies once when the model has
// loaded, and then once to each request.
import { Encoder, Model, readPhoto } from "./rt/rt.js";

/**
 * @typedef {{photo?: Blob, query?: string, lines?: string}} Request
 * @typedef {{name: string, score: number}} Row
 * @typedef {{rows?: Row[], status: string, failed?: boolean, preview?: ImageData}} Reply
 * @typedef {(request: Request) => Promise<Reply>} Service
 */

/** @type {(start: number, isa: string) => string} */
const timing = (start, isa) => `${Math.round(performance.now() - start)} ms on the ${isa} kernels`;

/** @returns {Promise<Service>} */
async function startClassifier() {
  const model = await Model.load("resnet18.rtm");
  // A browser optimizes the code that has run, so the first photo is quick after this.
  model.classify(new ImageData(1, 1));
  return async ({ photo }) => {
    if (!photo) return { status: "Ready" };
    const pixels = await readPhoto(photo);
    const start = performance.now();
    const classes = model.classify(pixels);
    const rows = classes.map(({ label, probability }) => ({ name: label, score: probability }));
    return { rows, status: timing(start, model.isa), preview: pixels };
  };
}

/** @type {(a: Float32Array, b: Float32Array) => number} */
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
/** @type {typeof dot} */
const cosine = (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

/** @returns {Promise<Service>} */
async function startSearch() {
  const encoder = await Encoder.load("minilm.rtm");
  /** @type {Map<string, ReturnType<Encoder["embed"]>>} Those of the last search. */
  let embeddings = new Map();
  return async ({ query = "", lines = "" }) => {
    if (!query.trim()) return { status: "Ready" };
    const start = performance.now();
    const sentences = lines.split("\n").filter((line) => line.trim());
    const known = embeddings;
    embeddings = new Map(sentences.map((line) => [line, known.get(line) ?? encoder.embed(line)]));
    const wanted = encoder.embed(query);
    const rows = [...embeddings].map(([name, { values }]) => ({
      name,
      score: cosine(values, wanted.values),
    }));
    const cut = [wanted, ...embeddings.values()].some((each) => each.truncated > 0);
    const note = cut ? `. Only the first ${encoder.maxTokens} tokens of each text were read.` : "";
    rows.sort((a, b) => b.score - a.score);
    return { rows: rows.slice(0, 5), status: timing(start, encoder.isa) + note };
  };
}

const service = String(self.name) === "photo" ? startClassifier() : startSearch();

/** @param {Request} request */
async function answer(request) {
  try {
    postMessage(await (await service)(request));
  } catch (error) {
    postMessage({ status: `Failed: ${/** @type {Error} */ (error).message}`, failed: true });
  }
}

onmessage = ({ data }) => answer(data);
answer({});
