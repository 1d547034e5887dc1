// librt for browsers and Node. A call computes on the calling thread, and throws an RtError if it
// fails. What it returns is a copy, which later calls leave alone.
import { Instance, RtError, read } from "./instance.js";

export { RtError };

// JavaScript has no arrays of 16-bit floats on every host, so those are given as their bits.
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};
// In the order of rt::Fit and rt::Task.
const FITS = /** @type {const} */ (["default", "crop", "stretch", "letterbox"]);
const TASKS = /** @type {const} */ (["none", "classify", "detect", "segment"]);

/** In a mask, a pixel that a crop cut off, or to which the model gave a negative class. */
export const NO_CLASS = 65535;

/**
 * @typedef {import("./instance.js").Source} Source
 * @typedef {keyof typeof ARRAYS} DType
 * @typedef {InstanceType<typeof ARRAYS[DType]>} Elements
 * @typedef {{data: Elements, shape: readonly number[]}} Tensor Dense, in row-major order.
 * @typedef {{classIndex: number, label: string, probability: number}} Prediction
 * @typedef {Prediction & {left: number, top: number, right: number, bottom: number}} Detection
 * @typedef {{fit?: typeof FITS[number]}} ImageOptions By default, as `convert --resize` said.
 */

/**
 * Dense rows of RGBA, RGB or grey, as in an ImageData. Alpha is ignored.
 * @typedef {{data: Uint8Array | Uint8ClampedArray, width: number, height: number}} Pixels
 */

/**
 * An input or an output.
 * @typedef {object} Port
 * @property {string} name
 * @property {DType} dtype
 * @property {number[]} minShape
 * @property {number[]} maxShape
 * @property {string[]} dimensions For each axis, the name of the dimension that it is, or "".
 * @property {number} scale A stored q stands for (q - zeroPoint) * scale. 0 if it is not quantized.
 * @property {number} zeroPoint
 */

/**
 * As in rt::ModelOptions and rt::SessionOptions.
 * @typedef {object} LoadOptions
 * @property {string} [graph] By default the file's first.
 * @property {string} [isa] The kernel set; by default the best that this host runs.
 * @property {number} [maxMemoryBytes] A model that needs more is refused.
 * @property {number} [maxWork] The same for the multiply-adds and the elements of a run.
 * @property {number | bigint} [seed] For a model that draws random numbers.
 * @property {boolean} [checkRanges] False clips inputs far outside the calibrated range.
 * @property {boolean} [checkFinite] False lets a NaN or an infinity be quantized.
 */

/**
 * @param {unknown} holds
 * @param {string} message
 * @returns {asserts holds}
 */
function need(holds, message) {
  if (!holds) throw new RtError("InvalidArgument", message);
}

/**
 * WebAssembly would wrap or round any other number in silence.
 * @param {string} name
 * @param {number} value
 */
function whole(name, value, least = 0, most = 2 ** 31 - 1) {
  const holds = Number.isInteger(value) && value >= least && value <= most;
  need(holds, `${name} must be a whole number from ${least} to ${most}, not ${value}`);
  return value;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function text(name, value) {
  need(typeof value === "string", `${name} must be a string`);
  return value;
}

/**
 * Whether it is given, and its value.
 * @param {string} name
 * @param {number | undefined} value
 */
function fraction(name, value) {
  if (value === undefined) return [false, 0];
  need(typeof value === "number" && value >= 0 && value <= 1, `${name} must be from 0 to 1`);
  return [true, value];
}

/**
 * The class of a typed array, even of another realm's.
 * @param {any} array
 * @returns {string | undefined}
 */
const classOf = (array) => array?.[Symbol.toStringTag]?.replace("Clamped", "");

/**
 * @param {"core" | "text"} build
 * @param {Source} source
 * @param {LoadOptions} options
 */
async function open(build, source, options) {
  const { graph = "", isa = "", maxMemoryBytes = 0, maxWork = 0, seed = 0 } = options;
  const { checkRanges = true, checkFinite = true } = options;
  /** @type {(name: string, value: number) => bigint} */
  const large = (name, value) => BigInt(whole(name, value, 0, Number.MAX_SAFE_INTEGER));
  const [instance, file] = await Promise.all([Instance.create(build), read(source)]);
  instance.call(
    "open_model",
    ...[file, text("graph", graph), text("isa", isa)].flatMap((value) => instance.place(value)),
    large("maxMemoryBytes", maxMemoryBytes),
    large("maxWork", maxWork),
    typeof seed === "bigint" ? seed : large("seed", seed),
    Boolean(checkRanges),
    Boolean(checkFinite),
  );
  return instance;
}

/** @type {(reply: any[]) => Port} */
const portOf = ([name, dtype, minShape, maxShape, scale, zeroPoint, ...dimensions]) =>
  ({ name, dtype, minShape, maxShape, dimensions, scale, zeroPoint });

/** A model with its session. It needs no closing. */
export class Model {
  #instance;

  /**
   * @param {Source} source An .rtm file.
   * @param {LoadOptions} [options]
   */
  static async load(source, options = {}) {
    return new Model(await open("core", source, options));
  }

  /**
   * @private
   * @param {Instance} instance
   */
  constructor(instance) {
    this.#instance = instance;
    const [isa, inputs, outputs] = instance.call("start_session");
    /** @readonly @type {string} The kernel set in use. */
    this.isa = isa;
    /** @readonly @type {readonly Readonly<Port>[]} */
    this.inputs = inputs.map(portOf);
    /** @readonly @type {readonly Readonly<Port>[]} */
    this.outputs = outputs.map(portOf);
  }

  /** What the outputs of an image model mean. */
  get task() {
    return TASKS[this.#instance.call("task")[0]];
  }

  /**
   * Text that travels with the model.
   * @param {string} key
   * @returns {string | undefined}
   */
  metadata(key) {
    return this.#instance.call("metadata", text("the key", key))[0];
  }

  /**
   * The name of a class, or "".
   * @param {number} classIndex
   * @returns {string}
   */
  label(classIndex) {
    return this.#instance.call("label", whole("the class", classIndex))[0];
  }

  /**
   * An input keeps its contents from run to run. One whose shape is fixed also takes a bare array.
   * @param {string} name
   * @param {Tensor | Elements} tensor
   */
  setInput(name, tensor) {
    const [index] = this.#instance.call("find_input", text("the name", name));
    const { dtype, minShape, maxShape } = this.inputs[index];
    const fixed = String(minShape) === String(maxShape) ? maxShape : undefined;
    const data = ArrayBuffer.isView(tensor) ? tensor : tensor?.data;
    const shape = ArrayBuffer.isView(tensor) ? fixed : tensor?.shape;
    const wanted = ARRAYS[dtype].name;
    need(classOf(data) === wanted, `input '${name}' is ${dtype}; give its data as a ${wanted}`);
    need(Array.isArray(shape), `input '${name}' needs its shape; give {data, shape}`);
    const count = shape.reduce((product, size) => product * whole("a size", size), 1);
    need(
      data.length === count,
      `input '${name}' has ${data.length} elements, but the shape [${shape}] needs ${count}`,
    );
    this.#instance.call("set_input", index, BigInt64Array.from(shape, BigInt), data);
  }

  /**
   * Fills the image input, with the resizing and the normalization that the file states.
   * @param {Pixels} pixels
   * @param {ImageOptions} options
   */
  setImage(pixels, { fit = "default" } = {}) {
    need(
      classOf(pixels?.data) === "Uint8Array",
      "give the image as an ImageData, such as readPhoto() makes, or as {data, width, height}",
    );
    const { data, width, height } = pixels;
    const area = whole("the width", width, 1, 65535) * whole("the height", height, 1, 65535);
    const channels = data.length / area;
    need(
      [1, 3, 4].includes(channels),
      `${data.length} bytes are not ${width} x ${height} pixels of RGBA, RGB or grey`,
    );
    need(FITS.includes(fit), `fit must be one of ${FITS.join(", ")}`);
    this.#instance.call("set_pixels", data, width, height, channels, FITS.indexOf(fit));
  }

  /**
   * Sets the given inputs, and gives every output by its name.
   * @param {Record<string, Tensor | Elements>} [inputs]
   * @returns {Record<string, Tensor>}
   */
  run(inputs = {}) {
    const isRecord = Object.prototype.toString.call(inputs) === "[object Object]";
    need(isRecord, "give the inputs by name, as in run({x: data})");
    for (const [name, tensor] of Object.entries(inputs)) this.setInput(name, tensor);
    this.#instance.call("run");
    return Object.fromEntries(
      this.outputs.map(({ name, dtype }, index) => {
        const [shape, buffer] = this.#instance.call("output", index);
        return [name, { data: new ARRAYS[dtype](buffer), shape }];
      }),
    );
  }

  /** Returns the state that the model carries from run to run to zeros, and empties its cache. */
  resetState() {
    this.#instance.call("reset_state");
  }

  /**
   * The likeliest classes, the best first.
   * @param {Pixels} pixels
   * @param {ImageOptions & {top?: number}} options
   * @returns {Prediction[]}
   */
  classify(pixels, { top = 5, fit } = {}) {
    return this.#answer(pixels, fit, "classes", whole("top", top, 1)).map(
      ([classIndex, label, probability]) => ({ classIndex, label, probability }),
    );
  }

  /**
   * The likeliest objects, in pixels of the image. The defaults are those of `rt run`.
   * @param {Pixels} pixels
   * @param {ImageOptions & {top?: number, threshold?: number, iou?: number}} options
   * @returns {Detection[]}
   */
  detect(pixels, { top: most = 300, threshold, iou, fit } = {}) {
    const limits = [...fraction("threshold", threshold), ...fraction("iou", iou)];
    return this.#answer(pixels, fit, "boxes", whole("top", most, 1), ...limits).map(
      ([classIndex, label, probability, left, top, right, bottom]) =>
        ({ classIndex, label, probability, left, top, right, bottom }),
    );
  }

  /**
   * The class of each pixel of the image, in rows from the top.
   * @param {Pixels} pixels
   * @param {ImageOptions} options
   */
  segment(pixels, { fit } = {}) {
    return new Uint16Array(this.#answer(pixels, fit, "mask")[0]);
  }

  /**
   * @param {Pixels} pixels
   * @param {ImageOptions["fit"]} fit
   * @param {string} reader
   * @param {(number | boolean)[]} values
   */
  #answer(pixels, fit, reader, ...values) {
    this.setImage(pixels, { fit });
    this.#instance.call("run");
    return this.#instance.call(reader, ...values);
  }
}

/**
 * A text encoder with its tokenizer, as rt::Encoder. The first one fetches the build of librt that
 * has the text library. `truncated` counts the tokens that did not fit the model.
 */
export class Encoder {
  #instance;

  /**
   * @param {Source} source An .rtm file.
   * @param {LoadOptions} [options]
   */
  static async load(source, options = {}) {
    return new Encoder(await open("text", source, options));
  }

  /**
   * @private
   * @param {Instance} instance
   */
  constructor(instance) {
    this.#instance = instance;
    const [isa, maxTokens] = instance.call("start_encoder");
    /** @readonly @type {string} The kernel set in use. */
    this.isa = isa;
    /** @readonly @type {number} The most that the model reads at once. */
    this.maxTokens = maxTokens;
  }

  /**
   * @param {string} sentence
   * @param {{prompt?: string}} options The name of one of the model's prompts, such as "query".
   * @returns {{values: Float32Array, truncated: number}}
   */
  embed(sentence, { prompt = "" } = {}) {
    const texts = [text("the text", sentence), text("prompt", prompt)];
    const [buffer, truncated] = this.#instance.call("embed", ...texts);
    return { values: new Float32Array(buffer), truncated };
  }

  /**
   * All classes, the best first, of one text or of a pair.
   * @param {string} sentence
   * @param {{pair?: string}} options
   * @returns {{labels: {index: number, name: string, score: number}[], truncated: number}}
   */
  classify(sentence, { pair } = {}) {
    const second = pair === undefined ? [false, ""] : [true, text("pair", pair)];
    const first = text("the text", sentence);
    const [truncated, ...labels] = this.#instance.call("classify", first, ...second);
    return { labels: labels.map(([index, name, score]) => ({ index, name, score })), truncated };
  }

  /**
   * All documents, the best match first.
   * @param {string} query
   * @param {readonly string[]} documents
   * @returns {{index: number, score: number, truncated: number}[]}
   */
  rerank(query, documents) {
    need(Array.isArray(documents), "give the documents as an array of strings");
    const utf8 = new TextEncoder();
    const parts = Array.from(documents, (each) => utf8.encode(text("a document", each)));
    const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
    let offset = 0;
    for (const part of parts) {
      joined.set(part, offset);
      offset += part.length;
    }
    const lengths = Uint32Array.from(parts, (part) => part.length);
    return this.#instance
      .call("rerank", text("the query", query), joined, lengths)
      .map(([index, score, truncated]) => ({ index, score, truncated }));
  }
}

/**
 * Decodes a photo with the browser's own codecs, upright and without colour management, as
 * `rt run` does. It works in a worker too, but not in Node.
 * @param {ImageBitmapSource} photo Such as a File, an <img> or a <video>.
 * @returns {Promise<ImageData>}
 */
export async function readPhoto(photo) {
  if (typeof createImageBitmap !== "function") {
    throw new RtError("Unsupported", "this host decodes no photos; give {data, width, height}");
  }
  const bitmap = await createImageBitmap(photo, { colorSpaceConversion: "none" }).catch(() => {
    throw new RtError("InvalidArgument", "the browser cannot decode this; use a JPEG or a PNG");
  });
  try {
    const canvas = new (Reflect.get(globalThis, "OffscreenCanvas"))(bitmap.width, bitmap.height);
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0);
    return context.getImageData(0, 0, bitmap.width, bitmap.height);
  } finally {
    bitmap.close();
  }
}
