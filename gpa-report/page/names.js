// @ts-check
// How a sample is named in lists.

/**
 * Such as `draw 12 of frame 5`.
 * @param {Model} model
 * @param {number} row
 */
function placeOf(model, row) {
  const isPass = model.samples.kind[row] === "render-pass";
  // "render-pass 3" would read as the name of another pass.
  return `${isPass ? `sample ${model.samples.id[row]}` : model.reference(row)} of frame ${model.samples.frame[row]}`;
}

/**
 * A row's label with its detail. Before it stand its frame, a command's id, and its path, as asked.
 * @param {Model} model
 * @param {number} row
 * @param {{ withPath: boolean, withFrame: boolean, withId?: boolean }} options
 */
function nameElement(model, row, { withPath, withFrame, withId = true }) {
  const { frame, kind } = model.samples;
  const isCommand = kind[row] !== "region" && kind[row] !== "render-pass";
  const place = [withFrame && `frame ${frame[row]}`, withId && isCommand && model.reference(row)].filter(Boolean).join(", ");
  const path = withPath ? model.path(row).trimEnd() : "";
  const name = element(
    "span",
    "sample",
    place && element("span", "place", place),
    path && element("span", "path muted clipped", element("span", "", path)),
    element("span", "label clipped", model.label(row)),
    element("span", "detail muted clipped", `  ${model.detail(row)}`),
  );
  name.title = `${model.path(row)}${model.label(row)}\n${placeOf(model, row)}\n${model.detail(row)}`.trim();
  return name;
}
