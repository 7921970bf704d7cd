// @ts-check
// Numbers and labels as people read them, in the same way as the terminal's table.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ACTS_ON_DISPLAY = /[\u0000-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

/**
 * Spells out the characters that would be invisible, or would reorder their neighbours.
 * @param {string} text
 */
function visible(text) {
  /** @type {Record<string, string | undefined>} */
  const short = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
  return text.replace(ACTS_ON_DISPLAY, (c) => short[c] ?? `\\u{${c.charCodeAt(0).toString(16)}}`);
}

/** @param {Stored} stored */
function toNumber(stored) {
  if (typeof stored === "string") return Number(stored.replace("inf", "Infinity"));
  return stored ?? NaN;
}

/** @param {number} real */
function rounded(real) {
  const size = Math.abs(real);
  if (size === 0 || !Number.isFinite(size)) return String(real);
  if (size < 0.001 || size >= 1e15) return real.toExponential(2);
  if (size >= 99.95) return GROUPED.format(real);
  return real.toFixed(size < 0.9995 ? 3 : size < 9.995 ? 2 : 1);
}

/**
 * @param {number} number
 * @param {number} step
 * @param {string[]} units
 */
function scaled(number, step, units) {
  let unit = 0;
  for (; Math.abs(number) >= step - 0.5 && unit + 1 < units.length; unit++) number /= step;
  return `${unit === 0 && Number.isInteger(number) ? number : rounded(number)} ${units[unit]}`;
}

/** @param {number} nanoseconds */
function readableTime(nanoseconds) {
  return scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
}

/**
 * @param {Stored} stored
 * @param {CounterInfo} counter
 */
function readable(stored, counter) {
  if (stored === null) return "missing";
  const number = toNumber(stored);
  if (/^(ns|nanoseconds)$/i.test(counter.unit)) return readableTime(number);
  if (/^bytes?$/i.test(counter.unit)) return scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  if (/^percent(age)?$/i.test(counter.unit)) return `${rounded(number)}%`;
  const isCount = counter.type === "u64" && (typeof stored === "string" || Number.isInteger(stored));
  return isCount ? GROUPED.format(BigInt(stored)) : rounded(number);
}

/** @param {number} share */
function percent(share) {
  if (!Number.isFinite(share)) return "";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${GROUPED.format(count)} ${noun}${count === 1 ? "" : /(s|ch)$/.test(noun) ? "es" : "s"}`;
}

/** @param {CounterInfo} counter */
function describeCounter(counter) {
  const accuracy = {
    exact: "exact",
    "driver-dependent": "depends on the driver",
    varies: "varies from run to run",
  }[counter.accuracy];
  const traits = [counter.unit, accuracy, counter.additive ? "" : "does not add up"];
  return visible(`${counter.description} (${traits.filter(Boolean).join("; ")})`.trim());
}
