// @ts-check
// The large picture with the costliest draws in it, and the thumbnails of the render passes.

const MOST_THUMBNAILS = 40;
/** The colours that the layer gives a pixel for the times it was shaded. */
const OVERDRAW_COLORS = [
  ["0", "#000000"],
  ["1", "#1f3a93"],
  ["2", "#1a9850"],
  ["3", "#d9ef8b"],
  ["4", "#fdae61"],
  ["6", "#d73027"],
  ["8 or more", "#ffffff"],
];

/**
 * A frame's costliest commands in order, and the colours of the first that have a coverage.
 * @param {View} view
 * @param {number} frame
 */
function ranking({ model, pictures }, frame) {
  const { explanation, cost } = model.data;
  let rows = explanation.findings.filter((it) => it.frame === frame && it.rule === "bound").map((it) => it.rows[0]);
  if (!rows.length) {
    rows = pictures.rows(frame, (row) => pictures.coverage(row));
    if (cost !== null) rows.sort(model.columns[cost].order(false));
  }
  const marked = rows.filter((row) => pictures.coverage(row)).slice(0, MARK_COLORS.length);
  return { rows, colors: new Map(marked.map((row, at) => [row, MARK_COLORS[at]])) };
}

class Stage {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    /** @type {number[]} The frame's render passes that have a picture or a heat map. */
    this.passes = [];
    this.ranking = ranking(view, view.explainedFrame());
    /** @type {Map<number | undefined, HTMLElement>} By render pass; what was presented has none. */
    this.thumbnails = new Map();
    const overdraw = typedPart("overdraw", HTMLInputElement);
    overdraw.onchange = () => {
      view.showsOverdraw = overdraw.checked;
      view.changed("picture");
    };
    part("legend").append("Times a pixel was shaded:");
    for (const [count, color] of OVERDRAW_COLORS) {
      const swatch = element("i", "");
      swatch.style.background = color;
      part("legend").append(element("span", "", swatch, count));
    }
    const turnToFrame = whenChanged(() => this.turnToFrame());
    const draw = whenChanged(() => this.draw());
    view.listeners.push(() => {
      overdraw.checked = view.showsOverdraw;
      turnToFrame(view.explainedFrame(), view.showsOverdraw);
      draw(view.explainedFrame(), view.showsOverdraw, view.pass, view.row);
    });
  }

  turnToFrame() {
    const { view } = this;
    const { pictures, model } = view;
    const frame = view.explainedFrame();
    this.passes = pictures.rows(frame, (row) => pictures.target(row) ?? pictures.overdraw(row));
    this.ranking = ranking(view, frame);
    part("overdraw-switch").hidden = !this.passes.some((pass) => pictures.overdraw(pass));

    this.thumbnails.clear();
    const presented = pictures.presented.get(frame);
    const cost = view.model.data.frame_cost;
    const byCost = cost === null ? this.passes : [...this.passes].sort(model.columns[cost].order(false));
    const shown = byCost.slice(0, MOST_THUMBNAILS).sort((a, b) => a - b);
    if (presented && shown.length) {
      const showFrame = () => {
        [view.pass, view.showsOverdraw] = [undefined, false];
        view.changed("picture");
      };
      const figure = figureElement({ picture: presented, aspect: presented.aspect ?? 16 / 9 });
      this.thumbnails.set(undefined, choice("", showFrame, figure, element("p", "label", `frame ${frame}`)));
    }
    for (const pass of shown) {
      const facts = [model.detail(pass), cost === null ? "" : percent(model.share(pass, cost))];
      const thumbnail = choice(
        "",
        () => view.select(pass),
        figureElement(pictures.backdrop(pass, view.showsOverdraw)),
        element("p", "label clipped", model.label(pass)),
        element("p", "muted clipped", facts.filter(Boolean).join(" · ")),
      );
      thumbnail.title = model.path(pass) + model.label(pass);
      if (cost !== null) thumbnail.title += `\n${visible(model.columns[cost].counter.name)}: ${model.columns[cost].explained(pass)}`;
      this.thumbnails.set(pass, thumbnail);
    }
    const more = this.passes.length - shown.length;
    const rest = more ? [element("p", "muted", `and ${GROUPED.format(more)} cheaper ones, in the table`)] : [];
    part("thumbnails").replaceChildren(...this.thumbnails.values(), ...rest);
  }

  /** The render pass to show, or `undefined` for what the frame presented. */
  shownPass() {
    const { view, passes } = this;
    const { pictures } = view;
    if (view.pass !== undefined) return view.pass;
    const leaders = [...this.ranking.colors.keys()];
    if (view.showsOverdraw) {
      const likely = [view.row ?? [], leaders].flat().map((row) => pictures.passOf(row));
      const pass = [...likely, ...[...passes].reverse()].find((pass) => pictures.overdraw(pass));
      if (pass !== undefined) return pass;
    }
    if (pictures.presented.has(view.explainedFrame())) return undefined;
    const drawn = passes.filter((pass) => pictures.target(pass));
    return drawn.pop() ?? (leaders.length ? pictures.passOf(leaders[0]) : passes[0]);
  }

  draw() {
    const { view } = this;
    const { model, pictures } = view;
    const [frame, pass] = [view.explainedFrame(), this.shownPass()];
    const presented = pictures.presented.get(frame);
    const isHeatMap = view.showsOverdraw && pass !== undefined && pictures.overdraw(pass) !== undefined;
    const subject = pass === undefined ? "" : `${isHeatMap ? "overdraw of " : ""}${model.label(pass)}`;
    part("picture-title").textContent = `Frame ${frame}${subject && ": "}${subject}`;
    part("legend").hidden = !isHeatMap;
    for (const [own, thumbnail] of this.thumbnails) thumbnail.setAttribute("aria-current", String(own === pass));
    if (pass === undefined && !presented) {
      return part("stage").replaceChildren(element("p", "muted", "This frame has no picture."));
    }
    const backdrop = pass === undefined
      ? { picture: presented, aspect: presented?.aspect ?? 16 / 9 }
      : pictures.backdrop(pass, isHeatMap);
    const { marks, notes } = this.marks(pass, backdrop.aspect, isHeatMap);
    if (view.showsOverdraw && !isHeatMap) notes.push("There is no heat map of this picture.");
    part("stage").replaceChildren(figureElement(backdrop, marks, notes));
  }

  /**
   * @param {number | undefined} pass
   * @param {number} aspect
   * @param {boolean} isHeatMap Its colours must stay readable, so only a selected draw is tinted.
   */
  marks(pass, aspect, isHeatMap) {
    const { view } = this;
    const { model, pictures, row: selected } = view;
    const { rows, colors } = this.ranking;
    // Without a presented picture, the last pass's stands for the frame.
    const isWholeFrame = view.pass === undefined && !isHeatMap;
    const isHere = (/** @type {number} */ row) =>
      pictures.passOf(row) === pass || (isWholeFrame && isSameShape(pictures.aspect(pictures.passOf(row)), aspect));
    const isAlone = selected !== undefined && pictures.coverage(selected) !== undefined && isHere(selected);
    const [marks, notes] = [/** @type {Mark[]} */ ([]), /** @type {string[]} */ ([])];
    for (const row of new Set([...colors.keys(), ...(isAlone ? [selected] : [])])) {
      const [coverage, color] = [pictures.coverage(row), colors.get(row) ?? SELECTION_COLOR];
      const number = rows.indexOf(row) + 1;
      const name = model.reference(row).replace(/^./, (first) => first.toUpperCase());
      if (!coverage || !(isHere(row) || isWholeFrame)) continue;
      const own = pictures.passOf(row);
      const elsewhere = isHere(row) ? undefined : model.label(own);
      const target = own === pass ? undefined : pictures.target(own);
      const toggle = () => view.select(row === selected ? undefined : row);
      const badge = number ? choice("number marked", toggle, String(number)) : undefined;
      badge?.style.setProperty("--mark", color);
      badge?.setAttribute("title", `${name}: ${model.label(row)}`);
      const isSelected = row === selected;
      const isFaded = (isAlone || isHeatMap) && !isSelected;
      marks.push({ coverage, color, name, target, elsewhere, badge, isSelected, isFaded });
    }
    if (selected !== undefined && model.samples.kind[selected] === "draw" && !pictures.coverage(selected)) {
      notes.push(`The pixels of ${model.reference(selected)} were not captured.`);
    }
    return { marks, notes };
  }
}
