// @ts-check
// Which pictures a frame, a render pass or a draw has.

const PICTURE_KEYS = ["picture", "overdraw_picture", "coverage_picture"];
/** How far two aspect ratios may differ for one picture to be laid over the other. */
const ASPECT_TOLERANCE = 0.01;

/**
 * @typedef {{ address: string, aspect: number | undefined }} Picture
 * @typedef {{ picture: Picture | undefined, aspect: number }} Backdrop What a coverage is shown over.
 */

/**
 * @param {number | undefined} aspect
 * @param {number | undefined} other
 */
function isSameShape(aspect = NaN, other = NaN) {
  return Math.abs(aspect / other - 1) <= ASPECT_TOLERANCE;
}

class Pictures {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {Map<string | undefined, Picture>} */
    this.byHash = new Map();
    /** @type {Map<number, Picture>} By frame. */
    this.presented = new Map();
    model.data.capture.pictures?.forEach(({ hash, frames, media_type, data }, at) => {
      const [width, height] = model.data.picture_sizes[at] ?? [0, 0];
      const picture = { address: `data:${media_type};base64,${data}`, aspect: (height && width / height) || undefined };
      this.byHash.set(hash, picture);
      for (const frame of frames) this.presented.set(frame, picture);
    });
  }

  /** @param {number} row */
  target(row) {
    return this.byHash.get(this.model.samples.attributes[row].picture);
  }

  /** @param {number} row */
  overdraw(row) {
    return this.byHash.get(this.model.samples.attributes[row].overdraw_picture);
  }

  /** @param {number} row */
  coverage(row) {
    return this.byHash.get(this.model.samples.attributes[row].coverage_picture);
  }

  /**
   * The render pass that a row is or lies in. A row outside any stands for its own.
   * @param {number} row
   */
  passOf(row) {
    const { parent, kind } = this.model.samples;
    for (let at = /** @type {number | null} */ (row); at !== null; at = parent[at]) {
      if (kind[at] === "render-pass") return at;
    }
    return row;
  }

  /**
   * The rows of a frame that `has` accepts.
   * @param {number} frame
   * @param {(row: number) => unknown} has
   */
  rows(frame, has) {
    if (!this.byHash.size) return [];
    const frames = this.model.samples.frame;
    return [...frames.keys()].filter((row) => frames[row] === frame && has(row));
  }

  /** @param {number} pass */
  aspect(pass) {
    const [width, height] = (this.model.samples.attributes[pass].target ?? "").split("x").map(Number);
    const stated = width > 0 && height > 0 ? width / height : undefined;
    return stated ?? (this.target(pass) ?? this.overdraw(pass) ?? this.coverage(pass))?.aspect;
  }

  /**
   * @param {number} pass
   * @param {boolean} asOverdraw
   * @returns {Backdrop}
   */
  backdrop(pass, asOverdraw = false) {
    return { picture: (asOverdraw && this.overdraw(pass)) || this.target(pass), aspect: this.aspect(pass) ?? 16 / 9 };
  }

  /**
   * Whether a row's render pass has the shape of what its frame presented.
   * @param {number} row
   */
  fitsFrame(row) {
    return isSameShape(this.aspect(this.passOf(row)), this.presented.get(this.model.samples.frame[row])?.aspect);
  }
}
