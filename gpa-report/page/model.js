// @ts-check
// The capture, in the form that the page looks things up in.

class Model {
  /** @param {PageData} data */
  constructor(data) {
    this.data = data;
    this.samples = data.capture.samples;
    this.size = this.samples.id.length;
    this.columns = data.capture.columns.map((stored) => new Column(stored));
    this.frames = new Map(data.frames.map((frame) => [frame.number, frame]));
    this.depths = new Uint32Array(this.size);
    /** @type {number[]} */
    this.roots = [];
    /** @type {(number[] | undefined)[]} */
    this.children = new Array(this.size);
    this.samples.parent.forEach((parent, row) => {
      if (parent === null) {
        this.roots.push(row);
      } else {
        (this.children[parent] ??= []).push(row);
        this.depths[row] = this.depths[parent] + 1;
      }
    });
  }

  /**
   * The label, or the name of a render pass that has none.
   * @param {number} row
   */
  name(row) {
    return this.data.names[row] ?? this.samples.label[row];
  }

  /** @param {number} row */
  label(row) {
    return visible(this.name(row)) || `(${this.samples.kind[row]})`;
  }

  /**
   * What tells a command from its neighbours.
   * @param {number} row
   */
  detail(row) {
    const attributes = this.samples.attributes[row];
    const owner = attributes.pipeline_name ?? attributes.pipeline?.slice(0, 8) ?? attributes.target;
    return visible([owner, attributes.part, attributes.arguments].filter(Boolean).join(" · "));
  }

  /**
   * The innermost labels around a row, each followed by a slash.
   * @param {number} row
   */
  path(row) {
    let [path, parent] = ["", this.samples.parent[row]];
    for (let shown = 0; parent !== null; parent = this.samples.parent[parent], shown++) {
      if (shown === 5) return `… / ${path}`;
      path = `${this.label(parent)} / ${path}`;
    }
    return path;
  }

  /**
   * A row's part of its frame's total, or NaN.
   * @param {number} row
   * @param {number} column
   */
  share(row, column) {
    const total = this.frames.get(this.samples.frame[row])?.totals[column];
    return total ? this.columns[column].numbers[row] / toNumber(total.number) : NaN;
  }

  /**
   * Such as `draw 12`. Within a frame, no two rows have the same.
   * @param {number} row
   */
  reference(row) {
    return `${this.samples.kind[row]} ${this.samples.id[row]}`;
  }
}
