// @ts-check
// Finds the same sample in other frames. Ids cannot tell, since they shift when a draw is culled.

/**
 * By frame number, the rows that do what `row` does. Its own frame has `row` itself.
 * @param {Model} model
 * @param {number} row
 */
function counterparts(model, row) {
  const { frame, kind, parent, attributes } = model.samples;
  const [name, own] = [model.name(row), attributes[row]];
  const alike = [];
  for (let other = 0; other < model.size; other++) {
    if (kind[other] === kind[row] && attributes[other].pipeline === own.pipeline && model.name(other) === name) {
      alike.push(other);
    }
  }
  const path = model.path(row);
  /** @type {Map<number | null, boolean>} */
  const byParent = new Map();
  const hasPath = (/** @type {number} */ other) => {
    if (!byParent.has(parent[other])) byParent.set(parent[other], model.path(other) === path);
    return byParent.get(parent[other]);
  };
  const hasArguments = (/** @type {number} */ other) => attributes[other].arguments === own.arguments;

  /** @type {Map<number, number>} */
  const found = new Map();
  /**
   * Pairs the candidates of each frame in their order.
   * @param {number[]} candidates
   * @param {boolean} needsSameCount
   */
  const pair = (candidates, needsSameCount) => {
    /** @type {Map<number, number[]>} */
    const byFrame = new Map();
    for (const other of candidates) byFrame.get(frame[other])?.push(other) ?? byFrame.set(frame[other], [other]);
    const beside = byFrame.get(frame[row]) ?? [];
    const nth = beside.indexOf(row);
    for (const [number, rows] of byFrame) {
      const fits = needsSameCount ? rows.length === beside.length : nth < rows.length;
      if (fits && !found.has(number)) found.set(number, rows[nth]);
    }
  };
  // The surest likeness comes first. The others allow for changed arguments, and for a renumbered pass.
  const inPlace = alike.filter(hasPath);
  pair(inPlace.filter(hasArguments), false);
  pair(inPlace, true);
  pair(alike.filter(hasArguments), true);
  return found;
}
