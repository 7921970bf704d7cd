// @ts-check
// The values of one counter.

class Column {
  /** @param {StoredColumn} stored */
  constructor(stored) {
    this.counter = stored.counter;
    this.stored = stored;
    /** NaN where a row has no number. */
    this.numbers = new Float64Array(stored.values.numbers.map(toNumber));
    /** Per row, one more than the position of its reason for being missing. */
    this.reasonCodes = new Uint32Array(stored.values.missing.length ? this.numbers.length : 0);
    stored.values.missing.forEach(({ rows }, position) => {
      for (const row of rows) this.reasonCodes[row] = position + 1;
    });
    /** Whether every value is 0 or missing. */
    this.isBlank = !this.numbers.some(Boolean);
  }

  /** @param {number} row */
  text(row) {
    return readable(this.stored.values.numbers[row], this.counter);
  }

  /** @param {number} row */
  whyMissing(row) {
    const code = this.reasonCodes[row];
    return code ? visible(this.stored.values.missing[code - 1].reason) : undefined;
  }

  /**
   * The value, or the reason why there is none.
   * @param {number} row
   */
  explained(row) {
    const why = this.whyMissing(row);
    return why === undefined ? this.text(row) : `missing: ${why}`;
  }

  /**
   * The sum over rows of which none lies inside another. It is missing if one of them is.
   * @param {number[]} rows
   * @returns {Stored}
   */
  sum(rows) {
    const stored = this.stored.values.numbers;
    if (rows.some((row) => stored[row] === null)) return null;
    const sum = rows.reduce((sum, row) => sum + this.numbers[row], 0);
    if (this.counter.type === "f64" || Number.isSafeInteger(sum)) return sum;
    return String(rows.reduce((exact, row) => exact + BigInt(stored[row] ?? 0), 0n));
  }

  /**
   * The largest finite number in the rows that count, or 0.
   * @param {(row: number) => boolean} counts
   */
  largest(counts) {
    let most = 0;
    this.numbers.forEach((number, row) => {
      if (number > most && number < Infinity && counts(row)) most = number;
    });
    return most;
  }

  /**
   * Orders rows by value. Those without a number come last in either direction.
   * @param {boolean} ascending
   * @returns {(a: number, b: number) => number}
   */
  order(ascending) {
    const [numbers, sign] = [this.numbers, ascending ? 1 : -1];
    return (a, b) =>
      sign * (numbers[a] - numbers[b]) || Number(isNaN(numbers[a])) - Number(isNaN(numbers[b]));
  }
}
