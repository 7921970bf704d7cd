// @ts-check
// The pickers and the table's tools. They always show what the view holds.

const MOST_SUMS = 4;

/** @param {View} view */
function connectScope(view) {
  const { data, columns } = view.model;
  const frame = typedPart("frame", HTMLSelectElement);
  frame.hidden = data.frames.length < 2;
  frame.add(new Option("All frames"));
  for (const { number } of data.frames) frame.add(new Option(`Frame ${number}`));
  frame.onchange = () => view.chooseFrame(data.frames[frame.selectedIndex - 1]);
  const cost = typedPart("cost", HTMLSelectElement);
  for (const { counter } of columns) cost.add(new Option(visible(counter.name)));
  cost.onchange = () => {
    view.cost = cost.selectedIndex;
    view.changed("scope");
  };
  view.listeners.push((what) => {
    if (what !== "scope") return;
    frame.selectedIndex = view.frame ? data.frames.indexOf(view.frame) + 1 : 0;
    cost.selectedIndex = view.cost ?? -1;
  });
}

/**
 * @param {View} view
 * @param {Table} table
 */
function connectTableTools(view, table) {
  const filter = typedPart("filter", HTMLInputElement);
  const arrangement = typedPart("arrangement", HTMLSelectElement);
  const fold = typedPart("fold", HTMLButtonElement);
  const blank = typedPart("blank", HTMLInputElement);
  const blanks = view.model.columns.filter((column) => column.isBlank).length;
  part("blank-switch").hidden = blanks === 0;
  part("blank-count").textContent = counted(blanks, "empty column");
  fold.onclick = () => {
    view.fold(!view.isFolded);
    table.rearrange();
  };
  filter.oninput = () => {
    view.setFilter(filter.value);
    // This opens the tree, so that no match is hidden.
    if (!view.groupKey) view.fold(false);
    table.rearrange();
  };
  arrangement.onchange = () => {
    view.arrange(ARRANGEMENTS.find((known) => known === arrangement.value) ?? "tree");
    table.rearrange();
  };
  blank.onchange = () => {
    view.showsBlank = blank.checked;
    view.changed("rows");
  };
  view.listeners.push((what) => {
    if (what !== "scope" && what !== "rows") return;
    if (filter.value !== view.filter) filter.value = view.filter;
    arrangement.value = view.arrangement;
    blank.checked = view.showsBlank;
    fold.disabled = view.arrangement === "flat";
    fold.textContent = view.isFolded ? "Expand all" : "Collapse all";
    part("matched").textContent = view.filter.trim() && describeMatches(view, table.columns);
  });
}

/**
 * How many samples the filter keeps, and their sums of the first counters.
 * @param {View} view
 * @param {number[]} positions
 */
function describeMatches(view, positions) {
  const { samples, columns } = view.model;
  const rows = [...view.matches.keys()].filter((row) => view.matches[row] && view.inFrame(row));
  if (!rows.length) return "No sample matches.";
  // A sample includes those inside it, which must not count again.
  const outermost = rows.filter((row) => !view.matches[samples.parent[row] ?? -1]);
  const sums = positions.filter((at) => columns[at].counter.additive).slice(0, MOST_SUMS).map((at) => {
    const [{ counter }, sum] = [columns[at], columns[at].sum(outermost)];
    const share = percent(view.share(sum, at));
    return `${visible(counter.name)} ${readable(sum, counter)}${share && ` (${share})`}`;
  });
  return [counted(rows.length, "matching sample"), ...sums].join(" · ");
}
