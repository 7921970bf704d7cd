// @ts-check
// Why the costliest commands of a frame are costly, and what to try.

/** How many findings are open from the start, besides those of the highlighted draws. */
const OPEN_FINDINGS = 3;

class Findings {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    /** @type {{ finding: Finding, card: HTMLElement, staysOpen: boolean, color: string }[]} */
    this.cards = [];
    const build = whenChanged(() => this.build());
    const mark = whenChanged(() => this.markSelection());
    view.listeners.push(() => {
      build(view.explainedFrame());
      mark(view.explainedFrame(), view.row);
    });
  }

  build() {
    const { view } = this;
    const { findings, notes, left_out: leftOut } = view.model.data.explanation;
    const frame = view.explainedFrame();
    const { colors } = ranking(view, frame);
    const own = findings.filter((finding) => finding.frame === frame);
    const [limits, others] = [true, false].map((isLimit) => own.filter((it) => (it.rule === "bound") === isLimit));
    this.cards = [];
    const limitCards = limits.map((finding, at) => {
      const color = colors.get(finding.rows[0]);
      return this.card(finding, String(at + 1), color, at < OPEN_FINDINGS || color !== undefined);
    });
    const lead = this.cards.reduce((count, { staysOpen }, at) => (staysOpen ? at + 1 : count), 0);
    const otherCards = others.map((finding, at) => this.card(finding, "!", undefined, !lead && at < OPEN_FINDINGS));
    const ofFrame = view.model.frames.size > 1 ? ` of frame ${frame}` : "";
    const titled = (/** @type {string} */ title, /** @type {HTMLElement[]} */ cards) =>
      cards.length ? [element("h2", "", title), ...cards] : [];
    const more = leftOut ? [`${counted(leftOut, "more finding")} did not fit; gpa show --explain --top N has them`] : [];
    part("finding-list").replaceChildren(
      ...titled(`The costliest commands${ofFrame}`, limitCards.slice(0, lead)),
      ...titled(lead ? "Other findings" : `Findings${ofFrame}`, otherCards),
      ...titled("The next costliest", limitCards.slice(lead)),
      ...(own.length ? [] : [element("h2", "", `No findings${ofFrame}`)]),
      ...[...notes, ...more].map((note) => element("p", "muted", `Note: ${visible(note)}`)),
    );
  }

  /**
   * @param {Finding} finding
   * @param {string} sign
   * @param {string | undefined} color
   * @param {boolean} staysOpen
   */
  card(finding, sign, color, staysOpen) {
    const { view } = this;
    const { rows, subject, title, evidence, advice, stake } = finding;
    const number = element("span", color ? "number marked" : "number", sign);
    if (color) number.style.setProperty("--mark", color);
    const summary = element("p", "", element("strong", "", visible(title)), " · ", visible(subject));
    const labelled = (/** @type {string} */ label, /** @type {string} */ text) =>
      element("p", "", element("strong", "", label), visible(text));
    const why = element(
      "div",
      "why",
      nameElement(view.model, rows[0], { withPath: true, withFrame: false, withId: false }),
      element("p", "evidence", visible(evidence)),
      stake ? labelled("At stake: ", `up to ${stake}.`) : "",
      advice && labelled("Try: ", advice),
    );
    const card = choice("finding", () => view.select(rows[0]), element("div", "summary", number, summary), why);
    this.cards.push({ finding, card, staysOpen, color: color ?? SELECTION_COLOR });
    return card;
  }

  markSelection() {
    const { view } = this;
    for (const { finding, card, staysOpen, color } of this.cards) {
      const isSelected = view.row !== undefined && finding.rows.includes(view.row);
      card.setAttribute("aria-current", String(isSelected));
      // A card that has opened stays so, or those below it would move from under the pointer.
      if (card.classList.contains("open") || !(staysOpen || isSelected)) continue;
      card.classList.add("open");
      card.prepend(coverageFigure(view, finding.rows[0], color) ?? "");
    }
    if (view.row !== undefined) this.reveal();
  }

  /** Scrolls the list, but not the page, to a finding about the selected row. */
  reveal() {
    const list = part("finding-list");
    const box = list.getBoundingClientRect();
    const own = [...list.querySelectorAll('[aria-current="true"]')].map((card) => card.getBoundingClientRect());
    const distances = own.map(({ top, bottom }) => Math.min(top - box.top, Math.max(bottom - box.bottom, 0)));
    list.scrollTop += distances.sort((a, b) => Math.abs(a) - Math.abs(b))[0] ?? 0;
  }
}
