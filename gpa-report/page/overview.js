// @ts-check
// The parts that sum up a capture: heading, totals, costliest samples, counters and passes.

const COSTLIEST_SHOWN = 8;

/** @param {Model} model */
function showHeading({ data, size }) {
  const { program, device, passes, repeats, incomplete = [] } = data.capture;
  const title = visible(program.join(" ") || device.name);
  const facts = [
    program.length ? device.name : "",
    device.api,
    device.driver,
    size || !data.capture.streams.length ? counted(size, "sample") : "",
    data.frames.length > 1 ? counted(data.frames.length, "frame") : "",
    passes.length ? counted(passes.length, "pass") : "",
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
function showTotals({ model, frame }) {
  const list = part("totals");
  list.replaceChildren();
  (frame ?? model.data).totals.forEach((total, column) => {
    if (!total) return;
    const counter = model.columns[column].counter;
    const value = element("span", total.number === null ? "missing" : "", readable(total.number, counter));
    value.title = visible(total.missing ?? "");
    define(list, counter.name, value).title = describeCounter(counter);
  });
}

/** @param {View} view */
function showCostliest(view) {
  const { model, cost } = view;
  const list = part("costliest");
  list.replaceChildren();
  if (cost === null) return list.append(element("li", "muted", "No counter was measured."));
  const column = model.columns[cost];
  const rows = view.items().sort(column.order(false)).slice(0, COSTLIEST_SHOWN);
  part("share-of").textContent = column.counter.additive ? "with each one's share of its frame's total" : "";
  if (!rows.length) list.append(element("li", "muted", "This frame is empty."));
  for (const row of rows) {
    const meter = element("span", "meter");
    meter.style.width = `${Math.max(0, (100 * column.numbers[row]) / column.numbers[rows[0]]) || 0}%`;
    const button = element(
      "button",
      "",
      element("span", `kind ${model.samples.kind[row]}`),
      nameElement(model, row, true),
      meter,
      element("span", "value", column.text(row)),
      element("span", "muted", percent(model.share(row, cost))),
    );
    button.onclick = () => view.select(row);
    list.append(element("li", "", button));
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
