// @ts-check
// The parts that sum up a capture: heading, totals, costliest samples, counters and how they were measured.

const COSTLIEST_SHOWN = 8;

/** @param {Model} model */
function showHeading({ data, size }) {
  const { program, device, repeats, incomplete = [] } = data.capture;
  const title = visible(program.join(" ") || device.name);
  const renderPasses = data.capture.samples.kind.filter((kind) => kind === "render-pass").length;
  const facts = [
    program.length ? device.name : "",
    device.api,
    device.driver,
    size || !data.capture.streams.length ? counted(size, "sample") : "",
    data.frames.length > 1 ? counted(data.frames.length, "frame") : "",
    renderPasses ? counted(renderPasses, "render pass") : "",
    repeats > 1 ? `median of ${repeats} repeats` : "",
  ];
  document.title = `${title} · gpa`;
  part("title").textContent = title;
  part("subtitle").textContent = visible(facts.filter(Boolean).join(" · "));
  for (const why of incomplete) part("warnings").append(element("li", "incomplete", visible(why)));
  for (const warning of data.warnings) part("warnings").append(element("li", "", visible(warning)));
  for (const { text, rows } of data.remarks) {
    const lines = rows.map((row) => element("p", "", visible(row)));
    part("warnings").append(element("li", "remark", visible(text), ...lines));
  }
}

/** @param {View} view */
function showTotals({ model, frame, cost }) {
  const list = part("totals");
  list.replaceChildren();
  /** @type {string[]} */
  const zero = [];
  const rank = (/** @type {number} */ column) => (column === cost ? 0 : model.columns[column].isBlank ? 2 : 1);
  [...model.columns.keys()].sort((a, b) => rank(a) - rank(b)).forEach((column) => {
    const total = (frame ?? model.data).totals[column];
    if (!total) return;
    const { counter, isBlank } = model.columns[column];
    if (isBlank && total.number === 0) return zero.push(visible(counter.name));
    const value = element("span", total.number === null ? "missing" : "", readable(total.number, counter));
    value.title = visible(total.missing ?? "");
    define(list, counter.name, value).title = describeCounter(counter);
  });
  part("totals-of").textContent = model.frames.size < 2 ? "" : frame ? `of frame ${frame.number}` : "of all frames";
  part("zero-totals").textContent = zero.length ? `0 in every sample: ${zero.join(", ")}` : "";
}

/**
 * A command that several frames repeat stands once, for the frame in which it cost the most.
 * @param {View} view
 * @param {Column} column
 */
function costliestRows(view, column) {
  const costly = view.items().filter((row) => column.numbers[row]);
  const [rows, listed] = [/** @type {number[]} */ ([]), new Set()];
  for (const row of costly.sort(column.order(false))) {
    if (listed.has(row)) continue;
    if (rows.push(row) === COSTLIEST_SHOWN) break;
    if (view.spansFrames()) counterparts(view.model, row).forEach((same) => listed.add(same));
  }
  return rows;
}

/** @param {View} view */
function showCostliest(view) {
  const { model, cost } = view;
  const list = part("costliest");
  list.replaceChildren();
  if (cost === null) return list.append(element("li", "muted", "No counter was measured."));
  const column = model.columns[cost];
  const rows = costliestRows(view, column);
  part("share-of").textContent = [
    rows.length && view.spansFrames() ? "each in the frame where it cost the most" : "",
    rows.length && column.counter.additive ? "with each one's share of its frame's total" : "",
  ].filter(Boolean).join(", ");
  if (!rows.length) {
    const none = `No sample has a value of ${visible(column.counter.name)} other than 0.`;
    list.append(element("li", "muted", view.items().length ? none : "This frame is empty."));
  }
  for (const row of rows) {
    const meter = element("span", "meter");
    meter.style.width = `${Math.max(0, (100 * column.numbers[row]) / column.numbers[rows[0]]) || 0}%`;
    const line = choice(
      "",
      () => view.select(row),
      element("span", `kind ${model.samples.kind[row]}`),
      nameElement(model, row, { withPath: true, withFrame: view.spansFrames() }),
      meter,
      element("span", "value", column.text(row)),
      element("span", "muted", percent(model.share(row, cost))),
    );
    list.append(element("li", "", line));
  }
}

/** @param {Capture} capture */
function showGlossary(capture) {
  for (const { counter, values } of [capture, ...capture.streams].flatMap((source) => source.columns)) {
    const reasons = values.missing.slice(0, 10).map(({ reason, rows }) =>
      element("p", "missing", `${counted(rows.length, "value")} missing: ${visible(reason)}`),
    );
    define(part("glossary"), counter.name, describeCounter(counter), ...reasons);
  }
}

/** @param {Capture} capture */
function showPasses({ passes }) {
  part("plan").hidden = passes.length === 0;
  passes.forEach(({ source, enabled, skipped }, position) => {
    const text = element("div", "", element("p", "", visible(enabled.join(", "))));
    for (const { name, reason } of skipped) {
      text.append(element("p", "missing", visible(`${name} skipped: ${reason}`)));
    }
    define(part("passes"), `${position + 1} ${source}`, text);
  });
}
