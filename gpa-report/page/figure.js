// @ts-check
// A picture, with the pixels that some draws cover highlighted over it.

/** Those of the three costliest draws, and of any other that is selected. */
const MARK_COLORS = ["#ff4fa3", "#ffd21f", "#2fe0ff"];
const SELECTION_COLOR = "#8dff57";
/** A coverage whose pixels are fewer than this share of the picture gets a ring around it. */
const SMALL_COVERAGE = 0.004;
const WHOLE_COVERAGE = 0.99;
/** In parts of the picture. */
const BADGE_RADIUS = 0.035;

/**
 * @typedef {object} Mark
 * @property {Picture} coverage
 * @property {string} color
 * @property {string} name
 * @property {Picture} [target] The picture of the draw's own render pass.
 * @property {string} [elsewhere] The name of that pass, if the draw cannot be shown in this picture.
 * @property {HTMLElement} [badge] Stands on the covered pixels.
 * @property {boolean} [isSelected]
 * @property {boolean} [isFaded] Whether only the badge is shown.
 *
 * @typedef {object} PlacedMark
 * @property {Mark} mark
 * @property {Mask} shown The pixels that are tinted.
 * @property {Mask} main Those that the badge and the ring point to.
 */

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
  Promise.all(marks.map((mark) => readMark(mark, picture))).then((readings) => {
    const corner = element("div", "corner");
    readings.forEach(({ instead, note }, at) => {
      const { name, badge } = marks[at];
      if (instead && badge) corner.append(element("p", "", badge, `${name} ${instead}`));
      else if (instead) caption.append(` ${name} ${instead}.`);
      if (note) caption.append(` ${name} ${note}.`);
    });
    drawHighlights(box, readings.flatMap(({ highlight }) => highlight ?? []));
    box.append(corner);
    figure.removeAttribute("aria-busy");
  });
  return figure;
}

/**
 * A mark's highlight, or what is said instead of it.
 * @param {Mark} mark
 * @param {Picture | undefined} picture
 * @returns {Promise<{ highlight?: PlacedMark, note?: string, instead?: string }>}
 */
async function readMark(mark, picture) {
  if (mark.elsewhere) return { instead: `is in ${mark.elsewhere}` };
  const pixels = await decode(mark.coverage);
  if (!pixels) return { instead: "has a damaged picture" };
  const isFlipped = picture && mark.target && mark.target !== picture ? await isUpsideDown(mark.target, picture) : false;
  const [all, seen] = [1, LEAST_VISIBLE].map((least) => new Mask(pixels, isFlipped, least));
  if (!all.share) return { instead: "covers no pixel" };
  // A tint over the whole picture would only change the colours of the other highlights.
  if (seen.share > WHOLE_COVERAGE && mark.badge && !mark.isSelected) return { instead: "covers the whole picture" };
  // A sky is hidden behind everything else, which is of interest only once it is selected.
  const main = seen.share < SMALL_COVERAGE ? all : seen;
  const shown = mark.isSelected ? all : main;
  const facts = [
    shown.share > seen.share && `is ${seen.share ? "partly " : ""}hidden (hatched)`,
    isFlipped && "was drawn upside down, and is turned over here",
  ];
  return { highlight: { mark, shown, main }, note: mark.isFaded ? "" : facts.filter(Boolean).join(", and ") };
}

/**
 * @param {HTMLElement} box
 * @param {PlacedMark[]} highlights
 */
function drawHighlights(box, highlights) {
  /** @type {{ x: number, y: number }[]} */
  const badges = [];
  const inPercent = (/** @type {number} */ share) => `${share * 100}%`;
  // The smallest is drawn last, so that a larger one does not hide it.
  for (const { mark, shown } of [...highlights].sort((a, b) => b.shown.share - a.shown.share)) {
    if (!mark.isFaded) box.append(shown.painted(mark.color));
  }
  for (const { mark, main } of highlights) {
    const isSmall = main.share < SMALL_COVERAGE;
    if (isSmall && !mark.isFaded) {
      const { x, y, width, height } = main.box;
      const ring = element("span", "ring");
      const [left, top] = [x + width / 2, y + height / 2].map(inPercent);
      Object.assign(ring.style, { left, top, width: inPercent(width), height: inPercent(height) });
      ring.style.setProperty("--mark", mark.color);
      box.append(ring);
    }
    if (!mark.badge) continue;
    let { x, y } = clearestPoint(main, highlights.map((other) => other.main).filter((other) => other !== main));
    // On so few pixels, the badge would hide them.
    if (isSmall) y += (y < 0.15 ? 2 : -2) * BADGE_RADIUS;
    [x, y] = [x, y].map((share) => Math.max(BADGE_RADIUS, Math.min(share, 1 - BADGE_RADIUS)));
    const step = x < 0.5 ? BADGE_RADIUS : -BADGE_RADIUS;
    while (badges.some((other) => Math.hypot(other.x - x, other.y - y) < 2 * BADGE_RADIUS)) x += step;
    badges.push({ x, y });
    Object.assign(mark.badge.style, { left: inPercent(x), top: inPercent(y) });
    mark.badge.classList.toggle("faded", mark.isFaded === true);
    box.append(mark.badge);
  }
}

/**
 * A covered point near the mask's middle: if possible with room for a badge, and outside the other masks.
 * @param {Mask} mask
 * @param {Mask[]} others
 */
function clearestPoint(mask, others) {
  const steps = [-BADGE_RADIUS, 0, BADGE_RADIUS];
  const around = steps.flatMap((right) => steps.map((down) => [right, down]));
  // A few thousand candidates are enough.
  const stride = Math.ceil(Math.sqrt((mask.share * mask.covered.length) / 4000));
  let [least, best] = [Infinity, mask.mean];
  mask.each((column, row) => {
    if (column % stride || row % stride) return;
    const [x, y] = [(column + 0.5) / mask.width, (row + 0.5) / mask.height];
    let penalty = Math.hypot(x - mask.mean.x, y - mask.mean.y);
    for (const [right, down] of around) {
      if (!mask.covers(x + right, y + down)) penalty += 1;
      penalty += 0.2 * others.filter((other) => other.covers(x + right, y + down)).length;
    }
    if (penalty < least) [least, best] = [penalty, { x, y }];
  });
  return best;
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
