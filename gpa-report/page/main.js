// @ts-check
// Reads the embedded data and connects the page's parts.

/** @param {View} view */
function showExplanation(view) {
  const { findings, notes } = view.model.data.explanation;
  const hasPictures = view.pictures.byHash.size > 0;
  const hasAny = hasPictures || findings.length > 0;
  part("explanation").hidden = !hasAny;
  part("explanation").classList.toggle("with-pictures", hasPictures);
  part("pictures").hidden = !hasPictures;
  if (hasPictures) new Stage(view);
  if (hasAny) new Findings(view);
  else part("hint").textContent = visible(notes.map((note) => `Note: ${note}.`).join(" "));
}

/** @param {Model} model */
function showSamples(model) {
  const view = new View(model);
  connectScope(view);
  view.listeners.push((what) => {
    if (what !== "scope") return;
    showTotals(view);
    showCostliest(view);
  });
  showExplanation(view);
  // The table comes before the canvases, since its height can bring a scroll bar that narrows them.
  connectTableTools(view, new Table(view));
  new FrameChart(view);
  new Timeline(view);
  connectDetails(view);
  connectShaders(view);
  connectAddress(view);
}

function main() {
  // The layout is the report's own markup, and holds nothing of the capture.
  part("page").innerHTML = part("layout").textContent ?? "";
  const model = new Model(JSON.parse(part("data").textContent ?? ""));
  const { capture } = model.data;
  showHeading(model);
  showGlossary(capture);
  showPasses(capture);
  part("samples").hidden = model.size === 0;
  if (model.size) showSamples(model);
  capture.streams.forEach(showStream);
}

main();
