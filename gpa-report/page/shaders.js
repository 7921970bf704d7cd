// @ts-check
// The listings of the selected command's shaders, with the lines that do the most work marked.

/** A line with less than this share of its shader's work is not marked. */
const LEAST_HOT = 0.01;

/** @param {View} view */
function connectShaders(view) {
  const { data, samples } = view.model;
  part("shaders").hidden = !data.has_shaders;
  if (!data.has_shaders) return;
  const listings = new Map(Object.entries(data.listings));
  const pipeline = () => {
    const row = view.row ?? (view.groupKey === "pipeline" ? view.group?.items[0] : undefined);
    return row === undefined ? undefined : samples.attributes[row].pipeline;
  };
  const show = whenChanged(() => showPipeline(pipeline(), listings.get(pipeline() ?? "") ?? []));
  view.listeners.push(() => show(pipeline()));
}

/**
 * @param {string | undefined} pipeline
 * @param {ShaderListing[]} shaders
 */
function showPipeline(pipeline, shaders) {
  const name = `pipeline ${visible(pipeline ?? "")}`;
  const absence = pipeline === undefined
    ? "Select a draw or a dispatch to see its shaders."
    : `The page has no listing of ${name}. If its work was counted, gpa show --shader prints it.`;
  part("shader-note").textContent = shaders.length ? `of ${name}, counted over all its commands and frames` : absence;
  const whole = shaders.reduce((sum, shader) => sum + shader.weight, 0);
  const buttons = shaders.map((shader) => {
    const button = element("button", "", `${visible(shader.stage)} ${percent(shader.weight / whole)}`.trim());
    button.title = `shader ${shader.hash}, and its share of the pipeline's work`;
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", String(other === button));
      showListing(shader);
    };
    return button;
  });
  part("stages").replaceChildren(...buttons);
  for (const id of ["hot-spots", "listing"]) part(id).replaceChildren();
  const heaviest = shaders.reduce((best, shader, at) => (shader.weight > shaders[best].weight ? at : best), 0);
  buttons[heaviest]?.click();
}

/** @param {ShaderListing} shader */
function showListing({ problem, hot_spots: hotSpots, lines, length }) {
  const spots = hotSpots.map(([share, place]) => element("p", "clipped", element("b", "", percent(share)), visible(place)));
  part("hot-spots").replaceChildren(...spots, problem ? element("p", "missing", visible(problem)) : "");
  if (!lines.length) return part("listing").replaceChildren();
  const headings = ["work", "executions", "line", ""].map((text) => element("th", "", text));
  const table = element("table", "", element("tr", "", ...headings));
  const add = (/** @type {string[]} */ ...cells) =>
    table.appendChild(element("tr", "", ...cells.map((text) => element("td", "", visible(text)))));
  const addGap = (/** @type {number} */ count) => count > 0 && add("", "", "", `… ${counted(count, "line")} left out`);
  const most = Math.max(...lines.map((line) => line.share));
  let [next, hottest] = [0, /** @type {HTMLElement | undefined} */ (undefined)];
  for (const { at, file, number, text, executions, share } of lines) {
    addGap(at - next);
    next = at + 1;
    if (file) add("", "", "", `// in ${file}`);
    const line = add(share ? percent(share) : "", executions ? GROUPED.format(executions) : "", String(number ?? ""), text);
    line.lastElementChild?.classList.add("code");
    line.classList.toggle("hot", share >= LEAST_HOT);
    line.style.setProperty("--heat", `${20 + (80 * share) / (most || 1)}%`);
    if (share === most) hottest ??= line;
  }
  addGap(length - next);
  part("listing").replaceChildren(table);
  part("listing").scrollTop = (hottest?.offsetTop ?? 0) - part("listing").clientHeight / 2;
}
