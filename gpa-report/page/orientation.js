// @ts-check
// Finds out whether a render pass drew upside down, as OpenGL programs do off screen.

const COMPARED_SIZE = 48;
/** How well the edges must agree when one picture is turned over, and how much better than as it is. */
const LEAST_AGREEMENT = 0.35;
const LEAST_GAIN = 0.2;

/**
 * Compares edges and not colours, since a target may hold normals or depth. In doubt, it is upright.
 * @param {Picture} picture
 * @param {Picture} upright
 */
async function isUpsideDown(picture, upright) {
  const [own, other] = await Promise.all([picture, upright].map((one) => decode(one, COMPARED_SIZE)));
  if (!own || !other) return false;
  const [rows, otherEdges] = [edgeRows(own), edgeRows(other).flat()];
  const asItIs = correlation(rows.flat(), otherEdges);
  const turned = correlation(rows.reverse().flat(), otherEdges);
  return turned > LEAST_AGREEMENT && turned > asItIs + LEAST_GAIN;
}

/**
 * How much the colour changes around each inner pixel, row by row.
 * @param {ImageData} pixels
 */
function edgeRows({ width, height, data }) {
  const change = (/** @type {number} */ at, /** @type {number} */ step) =>
    [0, 1, 2].reduce((sum, channel) => sum + Math.abs(data[(at + step) * 4 + channel] - data[(at - step) * 4 + channel]), 0);
  const inner = (/** @type {number} */ size) => Array.from({ length: size - 2 }, (_, at) => at + 1);
  return inner(height).map((y) => inner(width).map((x) => change(y * width + x, 1) + change(y * width + x, width)));
}

/**
 * From -1 to 1, or NaN if either is constant.
 * @param {number[]} first
 * @param {number[]} second
 */
function correlation(first, second) {
  const [a, b] = [first, second].map((values) => {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    return values.map((value) => value - mean);
  });
  const dot = (/** @type {number[]} */ p, /** @type {number[]} */ q) => p.reduce((sum, value, at) => sum + value * q[at], 0);
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}
