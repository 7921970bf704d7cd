// @ts-check
// Keeps the view in the page's address, so that a reload, a link, Back and a saved copy show the same.

/** Browsers refuse to change the address many times a second. In milliseconds. */
const ADDRESS_PAUSE = 350;
const MOST_TOGGLED = 100;
/** @type {Arrangement[]} */
const ARRANGEMENTS = ["tree", "flat", "pipeline", "pass", "label"];

/** @param {Model} model */
function firstArrangement(model) {
  return model.data.never_presents ? "pipeline" : "tree";
}

/**
 * `FRAME.ID` for a row, and `gN` for a group.
 * @param {Model} model
 * @param {Entry} entry
 */
function entryWord({ samples }, entry) {
  return entry < 0 ? `g${~entry}` : `${samples.frame[entry]}.${samples.id[entry]}`;
}

/**
 * @param {Model} model
 * @param {string | null} word
 */
function entryOfWord({ samples }, word) {
  if (!word) return undefined;
  if (/^g\d{1,9}$/.test(word)) return ~Number(word.slice(1));
  const [frame, id] = word.split(".").map(Number);
  const row = samples.id.findIndex((own, row) => own === id && samples.frame[row] === frame);
  return row < 0 ? undefined : row;
}

/**
 * What differs from the view that the page opens with.
 * @param {View} view
 */
function describeView(view) {
  const { model, sort, cost } = view;
  const word = (/** @type {Entry | undefined} */ entry) => entry !== undefined && entryWord(model, entry);
  const fields = {
    frame: view.frame && String(view.frame.number),
    sample: word(view.selected),
    cost: cost !== null && cost !== model.data.cost && model.columns[cost].counter.name,
    sort: sort && model.columns[sort.column].counter.name,
    ascending: sort?.ascending && "1",
    filter: view.filter,
    rows: view.arrangement !== firstArrangement(model) && view.arrangement,
    blank: view.showsBlank && "1",
    folded: view.isFolded !== (view.groupKey !== undefined) && String(Number(view.isFolded)),
    toggled: [...view.toggled].slice(-MOST_TOGGLED).map(word).join("_"),
    pass: word(view.pass),
    overdraw: view.showsOverdraw && "1",
    time: view.stretch?.map(Math.round).join("_"),
  };
  const described = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) if (value) described.set(name, value);
  return described.toString();
}

/**
 * Whatever the capture lacks is ignored.
 * @param {View} view
 * @param {string} description
 */
function restoreView(view, description) {
  const { model } = view;
  const fields = new URLSearchParams(description);
  const column = (/** @type {string} */ field) =>
    model.columns.findIndex(({ counter }) => counter.name === fields.get(field));
  const inFrame = (/** @type {string} */ field) => {
    const entry = entryOfWord(model, fields.get(field));
    return entry === undefined || entry < 0 || view.inFrame(entry) ? entry : undefined;
  };
  view.frame = model.data.frames.find(({ number }) => String(number) === fields.get("frame"));
  view.cost = column("cost") < 0 ? model.data.cost : column("cost");
  view.sort = column("sort") < 0 ? undefined : { column: column("sort"), ascending: fields.has("ascending") };
  view.setFilter(fields.get("filter") ?? "");
  view.arrange(ARRANGEMENTS.find((known) => known === fields.get("rows")) ?? firstArrangement(model));
  view.fold(fields.has("folded") ? fields.get("folded") === "1" : view.isFolded);
  for (const word of (fields.get("toggled") ?? "").split("_", MOST_TOGGLED)) {
    const entry = entryOfWord(model, word);
    if (entry !== undefined) view.toggled.add(entry);
  }
  [view.selected, view.lost] = [inFrame("sample"), undefined];
  const pass = inFrame("pass");
  view.pass = pass !== undefined && pass >= 0 ? pass : undefined;
  [view.showsBlank, view.showsOverdraw] = [fields.has("blank"), fields.has("overdraw")];
  const [start, length] = (fields.get("time") ?? "").split("_").map(Number);
  view.stretch = start >= 0 && length > 0 ? [start, length] : undefined;
  view.changed("scope");
}

/**
 * Shows the view that the address describes, and keeps the address up to date.
 * @param {View} view
 */
function connectAddress(view) {
  // A saved copy loses its address, but keeps the attributes of its elements.
  const saved = document.documentElement.dataset;
  let [written, isPausing] = [location.hash.slice(1), false];
  const write = () => {
    if (isPausing || saved.view === written) return;
    [written, isPausing] = [saved.view ?? "", true];
    setTimeout(() => {
      isPausing = false;
      write();
    }, ADDRESS_PAUSE);
    try {
      history.replaceState(null, "", `${location.href.split("#")[0]}#${written}`);
    } catch {
      // A sandboxed preview may not change its address, and works without.
    }
  };
  view.listeners.push(() => {
    saved.view = describeView(view);
    write();
  });
  addEventListener("hashchange", () => {
    written = location.hash.slice(1);
    restoreView(view, written);
  });
  restoreView(view, written || (saved.view ?? ""));
}
