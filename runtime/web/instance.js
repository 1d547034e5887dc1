// Fetches a build of librt, and calls it as bridge.h describes. Apps import rt.js, not this.

/**
 * Where a model comes from. A string is a URL, or in Node also a path.
 * @typedef {string | URL | Response | Blob | ArrayBuffer | ArrayBufferView} Source
 */

// In the order of rt::Code.
const CODES = /** @type {const} */ ([
  "Ok",
  "InvalidArgument",
  "InvalidModel",
  "Unsupported",
  "OutOfMemory",
  "System",
  "Cancelled",
  "OverLimit",
]);

/** Its message names the cause and, where there is one, the remedy. */
export class RtError extends Error {
  /**
   * @param {typeof CODES[number]} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = "RtError";
    this.code = code;
  }
}

// Each is spelled out, since that is how bundlers find the files.
const BUILDS = {
  core: {
    plain: new URL("./rt-core.wasm", import.meta.url),
    relaxed: new URL("./rt-core-relaxed.wasm", import.meta.url),
  },
  text: {
    plain: new URL("./rt-text.wasm", import.meta.url),
    relaxed: new URL("./rt-text-relaxed.wasm", import.meta.url),
  },
};

// A module whose one function does f32x4.relaxed_madd on zeros.
const RELAXED_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 19, 1, 17, 0],
  ...[65, 0, 253, 15, 65, 0, 253, 15, 65, 0, 253, 15, 253, 133, 2, 11],
);

const IN_NODE = Boolean(Reflect.get(globalThis, "process")?.versions?.node);
const LARGEST_ALLOCATION = 2 ** 31 - 1;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {ArrayBufferView} view */
const bytesOf = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** @param {string | URL} place */
async function open(place) {
  const name = String(place);
  try {
    if (!IN_NODE || /^(https?|data|blob):/i.test(name)) return await fetch(name);
    // In a variable, the name is safe from bundlers.
    const library = "node:fs/promises";
    const { readFile } = await import(/* webpackIgnore: true */ /* @vite-ignore */ library);
    return /** @type {Uint8Array} */ (await readFile(/^file:/i.test(name) ? new URL(name) : name));
  } catch (cause) {
    throw new RtError("System", `cannot read ${name}: ${/** @type {Error} */ (cause).message}`);
  }
}

/**
 * @param {Source} source
 * @returns {Promise<Uint8Array>}
 */
export async function read(source) {
  const given = typeof source === "string" || source instanceof URL ? await open(source) : source;
  if (ArrayBuffer.isView(given)) return bytesOf(given);
  if (given instanceof ArrayBuffer) return new Uint8Array(given);
  if (given instanceof Response && !given.ok) {
    throw new RtError("System", `cannot read ${given.url}: the server answered ${given.status}`);
  }
  if (typeof given?.arrayBuffer === "function") return new Uint8Array(await given.arrayBuffer());
  throw new RtError("InvalidArgument", "give the model as a URL, a Response, a Blob or bytes");
}

/** @type {Map<URL, Promise<WebAssembly.Module>>} */
const compiled = new Map();

/** @param {URL} url */
async function compile(url) {
  try {
    return await WebAssembly.compile(await read(url));
  } catch (cause) {
    compiled.delete(url);
    if (!(cause instanceof WebAssembly.CompileError)) throw cause;
    const remedy = "check that it is librt's file, and that this browser has WebAssembly SIMD";
    throw new RtError("Unsupported", `cannot compile ${url}: ${cause.message}; ${remedy}`);
  }
}

/** A copy of librt with a memory of its own, which the garbage collector frees. */
export class Instance {
  /** @type {any} */
  #exports;
  /** @type {any[][]} The reply so far, and the lists in it that are still open. */
  #lists = [];

  /** @param {keyof typeof BUILDS} build */
  static async create(build) {
    const url = BUILDS[build][WebAssembly.validate(RELAXED_PROBE) ? "relaxed" : "plain"];
    const pending = compiled.get(url) ?? compile(url);
    compiled.set(url, pending);
    const self = new Instance();
    self.#exports = (await WebAssembly.instantiate(await pending, self.#imports())).exports;
    self.#exports._initialize();
    return self;
  }

  /** @returns {WebAssembly.Imports} */
  #imports() {
    /** @param {unknown} value */
    const push = (value) => void this.#lists[this.#lists.length - 1].push(value);
    /** @typedef {(address: number, bytes: number) => void} PushRange */
    const rt = {
      push_number: push,
      /** @type {PushRange} */
      push_text: (address, bytes) => push(decoder.decode(this.#view(address, bytes))),
      /** @type {PushRange} */
      push_bytes: (address, bytes) => push(this.#view(address, bytes).slice().buffer),
      open_list: () => void this.#lists.push([]),
      close_list: () => push(this.#lists.pop()),
    };
    // The C library refers to the system only to print its last words.
    const unsupported = 58;
    return { rt, wasi_snapshot_preview1: new Proxy({}, { get: () => () => unsupported }) };
  }

  /**
   * Valid until the memory next grows. Addresses above 2 GB arrive as negative numbers.
   * @param {number} address
   * @param {number} bytes
   */
  #view(address, bytes) {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, bytes >>> 0);
  }

  /**
   * Copies a text or an array in for good, and gives its address and its length in bytes.
   * @param {string | ArrayBufferView} value
   */
  place(value) {
    const bytes = typeof value === "string" ? new TextEncoder().encode(value) : bytesOf(value);
    const address = bytes.length > LARGEST_ALLOCATION ? 0 : this.#exports.allocate(bytes.length);
    if (address === 0) {
      const remedy = "WebAssembly has 4 GB, and at most 2 GB in one piece";
      throw new RtError("OutOfMemory", `there is no room for ${bytes.length} bytes; ${remedy}`);
    }
    this.#view(address, bytes.length).set(bytes);
    return [address, bytes.length];
  }

  /**
   * Gives the function's reply. Texts and arrays are copied in for the call.
   * @param {string} name
   * @param {(number | bigint | boolean | string | ArrayBufferView)[]} values
   * @returns {any[]}
   */
  call(name, ...values) {
    /** @type {number[]} */
    const borrowed = [];
    try {
      const flat = values.flatMap((value) => {
        if (typeof value !== "string" && !ArrayBuffer.isView(value)) return [value];
        const range = this.place(value);
        borrowed.push(range[0]);
        return range;
      });
      this.#lists = [[]];
      const code = this.#exports[name](...flat);
      const [reply] = this.#lists.splice(0);
      if (code !== 0) throw new RtError(CODES[code], reply.pop());
      return reply;
    } finally {
      for (const address of borrowed) this.#exports.release(address);
    }
  }
}
