// @ts-check
// A picture, with the pixels that some draws cover highlighted over it.

/** Those of the three costliest draws, and of any other that is selected. */
const MARK_COLORS = ["#ff4fa3", "#ffd21f", "#2fe0ff"];
const SELECTION_COLOR = "#8dff57";
/** A coverage whose pixels are fewer than this share of the picture gets a ring around it. */
const SMALL_COVERAGE = 0.004;
/** A coverage is fainter than this where the draw is hidden. */
const LEAST_VISIBLE = 200;
const LARGEST_MASK = 1024;
const MOST_MASKS = 32;

/**
 * @typedef {object} Mark
 * @property {Picture} coverage
 * @property {string} color
 * @property {string} name
 * @property {HTMLElement} [badge] Stands on the covered pixels.
 * @property {boolean} [isFaded] Whether only the badge is shown.
 */

/** The pixels of a coverage picture. */
class Mask {
  /** @type {Map<Picture, Promise<Mask | undefined>>} */
  static loaded = new Map();

  /**
   * `undefined` if the file is damaged.
   * @param {Picture} picture
   */
  static load(picture) {
    if (Mask.loaded.size > MOST_MASKS) Mask.loaded.clear();
    /** @type {Promise<Mask | undefined>} */
    const mask = Mask.loaded.get(picture) ?? new Promise((resolve) => {
      const image = new Image();
      image.onload = () => resolve(new Mask(image));
      image.onerror = () => resolve(undefined);
      image.src = picture.address;
    });
    Mask.loaded.set(picture, mask);
    return mask;
  }

  /** @param {HTMLImageElement} image */
  constructor(image) {
    const [width, height] = [image.width, image.height].map((size) => Math.max(1, Math.min(size, LARGEST_MASK)));
    const context = pixelContext(width, height);
    context.drawImage(image, 0, 0, width, height);
    const { data } = context.getImageData(0, 0, width, height);
    this.width = width;
    this.height = height;
    /** Per pixel, its opacity: 0 where the draw is absent, and faint where it is hidden. */
    this.covered = new Uint8Array(width * height).map((_, at) => data[at * 4 + 3]);
    this.hasHidden = this.covered.some((opacity) => opacity > 0 && opacity < LEAST_VISIBLE);
    this.hasVisible = this.covered.some((opacity) => opacity >= LEAST_VISIBLE);
    let [count, sumX, sumY, left, top, right, bottom] = [0, 0, 0, width, height, 0, 0];
    this.each((x, y) => {
      count++;
      sumX += x;
      sumY += y;
      left = Math.min(left, x);
      right = Math.max(right, x + 1);
      top = Math.min(top, y);
      bottom = y + 1;
    });
    // The mean of a ring or of scattered parts is not covered, so take the pixel nearest to it.
    let [nearest, middle] = [Infinity, { x: 0, y: 0 }];
    this.each((x, y) => {
      const distance = (x - sumX / count) ** 2 + (y - sumY / count) ** 2;
      if (distance < nearest) [nearest, middle] = [distance, { x: (x + 0.5) / width, y: (y + 0.5) / height }];
    });
    /** These three are in parts of the picture, from 0 to 1. */
    this.share = count / (width * height);
    this.middle = middle;
    this.box = { x: left / width, y: top / height, width: (right - left) / width, height: (bottom - top) / height };
  }

  /** @param {(x: number, y: number) => void} visit */
  each(visit) {
    const { width, height, covered } = this;
    for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) if (covered[y * width + x]) visit(x, y);
  }

  /**
   * A translucent fill with a solid outline, and hatching where the draw is hidden. The more it covers,
   * the more shows through.
   * @param {string} color
   */
  painted(color) {
    const { width, height, covered } = this;
    const context = pixelContext(width, height);
    const pixels = context.createImageData(width, height);
    const [fill, line] = [this.share > 0.5 ? 56 : 110, Math.ceil(width / 500)];
    this.each((x, y) => {
      const at = y * width + x;
      const isHidden = covered[at] < LEAST_VISIBLE;
      const least = isHidden ? 1 : LEAST_VISIBLE;
      const isInside = x >= line && x < width - line && covered[at - line] >= least && covered[at + line] >= least
        && covered[at - line * width] >= least && covered[at + line * width] >= least;
      const isHatch = (x + y) % (5 * line) < line;
      pixels.data[at * 4 + 3] = isHidden ? (isHatch || !isInside ? 190 : 24) : isInside ? fill : 255;
    });
    context.putImageData(pixels, 0, 0);
    context.globalCompositeOperation = "source-in";
    context.fillStyle = color;
    context.fillRect(0, 0, width, height);
    return context.canvas;
  }
}

/**
 * @param {number} width
 * @param {number} height
 */
function pixelContext(width, height) {
  const context = Object.assign(element("canvas", ""), { width, height }).getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  return context;
}

/**
 * The marks follow once their pictures are decoded; until then the figure is `aria-busy`.
 * @param {Backdrop} backdrop
 * @param {Mark[]} marks
 * @param {string[]} notes
 */
function figureElement({ picture, aspect }, marks = [], notes = []) {
  const box = element("div", "picture");
  box.style.setProperty("--aspect", String(Math.max(1 / 8, Math.min(aspect, 8))));
  if (picture) box.append(Object.assign(element("img", ""), { src: picture.address, alt: "" }));
  const caption = element("figcaption", "", notes.join(" "));
  const figure = element("figure", "", box, caption);
  figure.setAttribute("aria-busy", "true");
  Promise.all(marks.map((mark) => Mask.load(mark.coverage))).then((masks) => {
    const unseen = element("div", "unseen");
    marks.forEach(({ name, badge, isFaded }, at) => {
      if (masks[at]?.hasHidden && !isFaded) {
        caption.append(` ${name} is ${masks[at].hasVisible ? "partly " : ""}hidden (hatched).`);
      }
      if (masks[at]?.share) return;
      const why = `${name} ${masks[at] ? "covers no pixel" : "has a damaged picture"}`;
      if (badge) unseen.append(element("p", "", badge, why));
      else caption.append(` ${why}.`);
    });
    box.append(unseen);
    drawMarks(box, marks.flatMap((mark, at) => (masks[at]?.share ? [{ mark, mask: masks[at] }] : [])));
    figure.removeAttribute("aria-busy");
  });
  return figure;
}

/**
 * @param {HTMLElement} box
 * @param {{ mark: Mark, mask: Mask }[]} marks
 */
function drawMarks(box, marks) {
  /** @type {{ x: number, y: number }[]} */
  const badges = [];
  const inPercent = (/** @type {number} */ share) => `${share * 100}%`;
  // The smallest is drawn last, so that a larger one does not hide it.
  for (const { mark, mask } of [...marks].sort((a, b) => b.mask.share - a.mask.share)) {
    if (!mark.isFaded) box.append(mask.painted(mark.color));
  }
  for (const { mark, mask } of marks) {
    let { x, y } = mask.middle;
    if (mask.share < SMALL_COVERAGE) {
      const { width, height } = mask.box;
      const ring = element("span", "ring");
      const [left, top] = [mask.box.x + width / 2, mask.box.y + height / 2].map(inPercent);
      Object.assign(ring.style, { left, top, width: inPercent(width), height: inPercent(height) });
      ring.style.setProperty("--mark", mark.color);
      if (!mark.isFaded) box.append(ring);
      // On so few pixels, the badge would hide them.
      y += y < 0.15 ? 0.07 : -0.07;
    }
    if (!mark.badge) continue;
    [x, y] = [x, y].map((share) => Math.max(0.04, Math.min(share, 0.96)));
    const step = x < 0.5 ? 0.07 : -0.07;
    while (badges.some((other) => Math.abs(other.x - x) < 0.06 && Math.abs(other.y - y) < 0.08)) x += step;
    badges.push({ x, y });
    Object.assign(mark.badge.style, { left: inPercent(x), top: inPercent(y) });
    mark.badge.classList.toggle("faded", mark.isFaded === true);
    box.append(mark.badge);
  }
}

/**
 * A draw alone, over the picture of its render pass. `undefined` if its coverage was not captured.
 * @param {View} view
 * @param {number} row
 * @param {string} color
 */
function coverageFigure({ pictures }, row, color) {
  const coverage = pictures.coverage(row);
  return coverage && figureElement(pictures.backdrop(pictures.passOf(row)), [{ coverage, color, name: "It" }]);
}
