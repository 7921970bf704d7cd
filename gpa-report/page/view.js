// @ts-check
// What the reader has chosen to see, and the rows that follow from it.

/**
 * @typedef {number} Entry A line of the table: a row, or `~n` for group `n`.
 * @typedef {"tree" | "flat" | GroupKey} Arrangement
 * @typedef {"scope" | "rows" | "selection" | "picture" | "zoom"} Change Everything follows "scope".
 */

class View {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.pictures = new Pictures(model);
    this.search = new Filter(model);
    /** @type {Frame | undefined} All frames, if none. */
    this.frame = undefined;
    /** The counter that ranks the costliest samples. */
    this.cost = model.data.cost;
    /** @type {{ column: number, ascending: boolean } | undefined} Execution order, if none. */
    this.sort = undefined;
    /** @type {Arrangement} */
    this.arrangement = "tree";
    this.filter = "";
    this.matches = this.search.matches("");
    /** Whether the table has the counters that are 0 or missing throughout. */
    this.showsBlank = false;
    /** Whether entries are collapsed, but for those in `toggled`. */
    this.isFolded = false;
    /** @type {Set<Entry>} */
    this.toggled = new Set();
    /** @type {Entry | undefined} */
    this.selected = undefined;
    /** @type {number | undefined} The row that was selected, while the chosen frame lacks it. */
    this.lost = undefined;
    /** @type {number | undefined} The render pass in the picture. What the frame presented, if none. */
    this.pass = undefined;
    this.showsOverdraw = false;
    /** @type {[start: number, length: number] | undefined} What the timeline shows, if not all. */
    this.stretch = undefined;
    /** @type {Map<number, Group>} */
    this.groups = new Map();
    /** @type {Entry[]} The table's lines, top to bottom. */
    this.entries = [];
    /** @type {((what: Change) => void)[]} */
    this.listeners = [];
  }

  /** The selected row. */
  get row() {
    return this.selected !== undefined && this.selected >= 0 ? this.selected : undefined;
  }

  /** The selected group. */
  get group() {
    return this.selected === undefined ? undefined : this.groups.get(~this.selected);
  }

  get groupKey() {
    return this.arrangement === "tree" || this.arrangement === "flat" ? undefined : this.arrangement;
  }

  spansFrames() {
    return !this.frame && this.model.frames.size > 1;
  }

  /** The number of the frame whose pictures and findings are shown. */
  explainedFrame() {
    const { samples, data } = this.model;
    const row = this.row ?? this.pass;
    if (this.frame) return this.frame.number;
    return row === undefined ? (data.explanation.findings[0]?.frame ?? samples.frame[0]) : samples.frame[row];
  }

  /** The counter that ranks frames and render passes. */
  frameCost() {
    const { data, columns } = this.model;
    const isChosen = this.cost !== null && this.cost !== data.cost && columns[this.cost].counter.additive;
    return isChosen ? this.cost : data.frame_cost;
  }

  /** The counter that ranks the table's groups, and stands in its first column. */
  tableCost() {
    return this.arrangement === "pass" ? this.frameCost() : this.cost;
  }

  /**
   * A sum's part of the total of the chosen frames, or NaN.
   * @param {Stored | undefined} sum
   * @param {number} column
   */
  share(sum, column) {
    return toNumber(sum ?? null) / toNumber((this.frame ?? this.model.data).totals[column]?.number ?? null);
  }

  /** @param {number} row */
  inFrame(row) {
    return !this.frame || this.model.samples.frame[row] === this.frame.number;
  }

  /** The commands, and samples with nothing inside, of the chosen frame. */
  items() {
    const items = [];
    for (let row = 0; row < this.model.size; row++) {
      if (this.model.data.is_item[row] && this.inFrame(row)) items.push(row);
    }
    return items;
  }

  /**
   * Tells the page's parts of a change.
   * @param {Change} what
   */
  changed(what) {
    if (what === "scope" || what === "rows") this.entries = this.arranged();
    this.listeners.forEach((listener) => listener(what));
  }

  /**
   * Shows one frame or all. The selection moves to the same sample in that frame.
   * @param {Frame | undefined} frame
   */
  chooseFrame(frame) {
    const same = (/** @type {number | undefined} */ row) =>
      row === undefined || !frame ? row : counterparts(this.model, row).get(frame.number);
    const row = this.row ?? this.lost;
    [this.frame, this.stretch, this.pass] = [frame, undefined, same(this.pass)];
    if (row !== undefined) {
      this.selected = same(row);
      this.lost = this.selected === undefined ? row : undefined;
    }
    this.openAroundSelection();
    this.changed("scope");
  }

  /** @param {string} filter */
  setFilter(filter) {
    if (filter !== this.filter) this.matches = this.search.matches(filter.trim());
    this.filter = filter;
  }

  /** @param {Arrangement} arrangement */
  arrange(arrangement) {
    [this.arrangement, this.selected] = [arrangement, this.row];
    this.fold(this.groupKey !== undefined);
    this.openAroundSelection();
  }

  /** @param {boolean} isFolded */
  fold(isFolded) {
    this.isFolded = isFolded;
    this.toggled.clear();
  }

  /** @param {Entry} entry */
  canCollapse(entry) {
    return entry < 0 || (this.arrangement === "tree" && this.model.children[entry] !== undefined);
  }

  /** @param {Entry} entry */
  isCollapsed(entry) {
    return this.isFolded !== this.toggled.has(entry);
  }

  /**
   * @param {Entry} entry
   * @param {boolean} isCollapsed
   */
  collapse(entry, isCollapsed) {
    if (isCollapsed === this.isFolded) this.toggled.delete(entry);
    else this.toggled.add(entry);
  }

  /** Returns whether anything was collapsed. */
  openAroundSelection() {
    const { row, groupKey, model } = this;
    if (row === undefined) return false;
    const around = groupKey ? [~model.data.groupings[groupKey].group_of[row]] : [];
    const parents = model.samples.parent;
    for (let parent = parents[row]; parent !== null; parent = parents[parent]) around.push(parent);
    const closed = around.filter((entry) => this.canCollapse(entry) && this.isCollapsed(entry));
    for (const entry of closed) this.collapse(entry, false);
    return closed.length > 0;
  }

  /**
   * Selects an entry, opens those around it, and turns to a picture that shows it.
   * @param {Entry | undefined} entry
   */
  select(entry) {
    [this.selected, this.lost] = [entry, undefined];
    const { row, pictures } = this;
    const pass = row === undefined ? undefined : pictures.passOf(row);
    if (row === undefined || pass === undefined) {
      this.pass = undefined;
    } else if (pictures.target(row) || pictures.overdraw(row)) {
      this.pass = row;
    } else if (pass !== this.pass) {
      this.pass = pictures.coverage(row) && !pictures.fitsFrame(row) ? pass : undefined;
    }
    if (this.openAroundSelection()) this.changed("rows");
    this.changed("selection");
  }

  /** @param {number[]} rows */
  sorted(rows, sort = this.sort) {
    return sort ? rows.sort(this.model.columns[sort.column].order(sort.ascending)) : rows;
  }

  arranged() {
    const key = this.groupKey;
    const kept = () => this.matches.map((matches, row) => matches & Number(this.inFrame(row)));
    this.groups = key ? groupRows(this.model, key, kept()) : new Map();
    if (key) return this.groupEntries();
    return this.arrangement === "flat" ? this.sorted(this.items().filter((row) => this.matches[row])) : this.treeRows();
  }

  /** Unless a column is sorted, the costliest come first. */
  groupEntries() {
    const cost = this.tableCost();
    const sort = this.sort ?? (cost === null ? undefined : { column: cost, ascending: false });
    const ranked = [...this.groups].map(([number, group]) => {
      const sum = sort ? toNumber(group.sum(this.model.columns[sort.column]) ?? null) : 0;
      return { entry: ~number, group, rank: isNaN(sum) ? Infinity : sort?.ascending ? sum : -sum };
    });
    ranked.sort((a, b) => a.rank - b.rank || 0);
    return ranked.flatMap(({ entry, group }) =>
      this.isCollapsed(entry) ? [entry] : [entry].concat(this.sorted(group.items, sort)),
    );
  }

  treeRows() {
    const { size, samples, roots, children } = this.model;
    // The samples around a match stay, to show where it is.
    const shown = this.matches.slice();
    for (let row = size - 1; row >= 0; row--) {
      const parent = samples.parent[row];
      if (parent !== null) shown[parent] |= shown[row];
    }
    /** @type {number[]} */
    const pending = [];
    const queue = (/** @type {number[]} */ siblings) => {
      const ordered = this.sorted(siblings.filter((row) => shown[row] && this.inFrame(row)));
      for (const row of ordered.reverse()) pending.push(row);
    };
    const rows = [];
    queue(roots);
    for (let row = pending.pop(); row !== undefined; row = pending.pop()) {
      rows.push(row);
      const inside = children[row];
      if (inside && !this.isCollapsed(row)) queue(inside);
    }
    return rows;
  }
}
