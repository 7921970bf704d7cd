// @ts-check
// Which rows a filter keeps, by the rules of `gpa show --filter`.

/**
 * A row's value of an attribute whose name a reader typed, which may be that of an inherited property.
 * @param {Record<string, string | undefined>} attributes
 * @param {string} key
 */
function ownAttribute(attributes, key) {
  return typeof attributes[key] === "string" ? attributes[key] : undefined;
}

class Filter {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {string[] | undefined} Per row, its name and attributes. Made on first use. */
    this.texts = undefined;
  }

  /**
   * Per row, 1 if the filter holds for it or for a sample around it.
   * @param {string} filter
   */
  matches(filter) {
    const matches = new Uint8Array(this.model.size);
    if (filter === "") return matches.fill(1);
    const holds = this.test(filter);
    this.model.samples.parent.forEach((parent, row) => {
      matches[row] = Number((parent !== null && matches[parent] === 1) || holds(row));
    });
    return matches;
  }

  /**
   * Labels and arguments hold `=` too, so it splits only after a key that the capture has.
   * @param {string} filter
   * @returns {(row: number) => boolean}
   */
  test(filter) {
    const { model } = this;
    const { kind, attributes } = model.samples;
    const split = filter.indexOf("=");
    const [key, wanted] = [filter.slice(0, split), filter.slice(split + 1).toLowerCase()];
    const isIn = (/** @type {string | undefined} */ field) => field?.toLowerCase().includes(wanted) ?? false;
    if (split >= 0) {
      if (key === "label") return (row) => isIn(model.name(row));
      if (key === "kind") return (row) => isIn(kind[row]);
      if (attributes.some((own) => ownAttribute(own, key) !== undefined)) {
        return (row) => isIn(ownAttribute(attributes[row], key));
      }
    }
    const texts = (this.texts ??= attributes.map((own, row) => {
      let text = model.name(row);
      for (const name in own) if (!PICTURE_KEYS.includes(name)) text += `\n${own[name]}`;
      return text.toLowerCase();
    }));
    const whole = filter.toLowerCase();
    return (row) => texts[row].includes(whole);
  }
}
