// @ts-check
// Everything about the selected sample or group.

/** @param {View} view */
function connectDetails(view) {
  const show = whenChanged(() => showDetails(view));
  // A group's sums depend on the frame and the filter, and a row's values do not.
  view.listeners.push(() =>
    view.row === undefined ? show(view.selected, view.lost, view.frame?.number, view.arrangement, view.filter) : show(view.row),
  );
}

/** @param {View} view */
function showDetails(view) {
  const { model, row, group, lost } = view;
  const pane = part("details");
  const close = element("button", "", "×");
  close.setAttribute("aria-label", "Clear the selection");
  close.onclick = () => view.select(undefined);
  const heading = (/** @type {string} */ title) => element("div", "heading", element("h2", "", title), close);
  pane.classList.toggle("empty", row === undefined && !group && lost === undefined);
  if (row !== undefined) {
    pane.replaceChildren(heading(model.label(row)), ...rowDetails(view, row));
  } else if (group) {
    pane.replaceChildren(heading(group.name), element("p", "muted", group.contents(model)), groupSums(view, group));
  } else if (lost !== undefined) {
    const absence = `Frame ${view.frame?.number} has nothing like ${placeOf(model, lost)}.`;
    pane.replaceChildren(heading(model.label(lost)), element("p", "muted", absence));
  } else {
    close.hidden = true;
    pane.replaceChildren(heading("Details"), element("p", "muted", "Select a sample to see all of its values and attributes."));
  }
}

/**
 * @param {View} view
 * @param {number} row
 */
function rowDetails(view, row) {
  const { model, pictures } = view;
  const [values, traits, blanks] = [0, 1, 2].map(() => element("dl", "facts"));
  model.columns.forEach((column, position) => {
    const isMissing = column.whyMissing(row) !== undefined;
    const value = element("span", isMissing ? "missing" : "", column.explained(row));
    const share = percent(model.share(row, position));
    const asides = [element("span", "muted", share && ` · ${share}`), spreadElement(column, row)];
    const list = (isMissing || column.isBlank) && position !== model.data.cost ? blanks : values;
    define(list, column.counter.name, value, ...asides).title = describeCounter(column.counter);
  });
  for (const [key, value] of Object.entries(model.samples.attributes[row])) {
    if (!PICTURE_KEYS.includes(key)) define(traits, key, visible(value ?? ""));
  }
  const color = ranking(view, model.samples.frame[row]).colors.get(row) ?? SELECTION_COLOR;
  const figure = coverageFigure(view, row, color) ?? (pictures.target(row) && figureElement(pictures.backdrop(row)));
  const summary = element("summary", "", `${counted(blanks.children.length / 2, "counter")} missing or always 0`);
  return [
    element("p", "muted", model.path(row) + placeOf(model, row)),
    figure ?? "",
    values,
    traits,
    blanks.children.length ? element("details", "", summary, blanks) : "",
  ];
}

/**
 * @param {View} view
 * @param {Group} group
 */
function groupSums(view, group) {
  const list = element("dl", "facts");
  view.model.columns.forEach((column, position) => {
    const sum = group.sum(column);
    if (sum === undefined || column.isBlank) return;
    const share = percent(view.share(sum, position));
    const value = element("span", sum === null ? "missing" : "", readable(sum, column.counter));
    define(list, column.counter.name, value, element("span", "muted", share && ` · ${share}`));
  });
  return list;
}

/**
 * The least and the most over the repeats, if there were any.
 * @param {Column} column
 * @param {number} row
 */
function spreadElement({ stored: { spread }, counter }, row) {
  const least = toNumber(spread?.minimum.numbers[row] ?? null);
  const range = toNumber(spread?.range.numbers[row] ?? null);
  if (!(range > 0) || isNaN(least)) return "";
  return element("p", "muted", `${readable(least, counter)} to ${readable(least + range, counter)}`);
}
