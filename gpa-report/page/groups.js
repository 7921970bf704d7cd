// @ts-check
// Sums by pipeline, render pass or label, by the rules of `gpa show --group-by`.

class Group {
  /** @param {string} name */
  constructor(name) {
    this.name = visible(name);
    /** @type {number[]} The rows whose values add up to the group's. None lies inside another. */
    this.rows = [];
    /** @type {number[]} Its commands. */
    this.items = [];
  }

  /**
   * `undefined` for a counter that does not add up.
   * @param {Column} column
   */
  sum(column) {
    return column.counter.additive ? column.sum(this.rows) : undefined;
  }

  /**
   * Such as `3 draws, 1 dispatch`.
   * @param {Model} model
   */
  contents(model) {
    const count = (/** @type {string} */ kind) => this.items.filter((row) => model.samples.kind[row] === kind).length;
    const counts = ["draw", "dispatch", "transfer"].map((kind) => count(kind) && counted(count(kind), kind));
    return counts.filter(Boolean).join(", ");
  }
}

/**
 * The groups that hold some of the rows which are kept, by their number.
 * @param {Model} model
 * @param {GroupKey} key
 * @param {Uint8Array} kept
 */
function groupRows(model, key, kept) {
  const { names, group_of: groupOf } = model.data.groupings[key];
  const parents = model.samples.parent;
  // A row stands for everything inside it only if all of that is in its group.
  const isWhole = kept.slice();
  for (let row = model.size - 1; row >= 0; row--) {
    const parent = parents[row];
    if (parent !== null && !(isWhole[row] && groupOf[row] === groupOf[parent])) isWhole[parent] = 0;
  }
  /** @type {Map<number, Group>} */
  const groups = new Map();
  parents.forEach((parent, row) => {
    if (!isWhole[row]) return;
    const group = groups.get(groupOf[row]) ?? new Group(names[groupOf[row]]);
    groups.set(groupOf[row], group);
    if (parent === null || !isWhole[parent]) group.rows.push(row);
    if (model.data.is_item[row]) group.items.push(row);
  });
  return groups;
}
