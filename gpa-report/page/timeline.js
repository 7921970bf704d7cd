// @ts-check
// Samples over time, on a canvas that pans and zooms.

const AXIS_HEIGHT = 20;
const LANE_HEIGHT = 22;
const MOST_LANES = 24;

class Timeline {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.spans = view.model.data.timeline;
    this.canvas = typedPart("timeline", HTMLCanvasElement);
    /** The stretch in sight, in nanoseconds. */
    this.start = 0;
    this.length = 1;
    const lanes = this.spans.lane.reduce((most, lane) => Math.max(most, lane + 1), 1);
    const cut = lanes > MOST_LANES ? `; the first ${MOST_LANES} of ${lanes} lanes` : "";
    part("basis").textContent = this.spans.explanation + cut;
    this.canvas.style.height = `${AXIS_HEIGHT + Math.min(lanes, MOST_LANES) * LANE_HEIGHT}px`;
    this.listen();
    view.listeners.push((what) => {
      if (what === "scope") this.clamp(...(view.stretch ?? [0, Infinity]));
      if (what === "selection") this.reveal();
      if (what !== "picture") this.draw();
    });
    redrawOnChange(() => this.draw());
  }

  listen() {
    const { canvas, view } = this;
    part("zoom-in").onclick = () => this.zoomOnSelection(0.5);
    part("zoom-out").onclick = () => this.zoomOnSelection(2);
    part("zoom-fit").onclick = () => this.show(0, Infinity);
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), event.offsetX / canvas.clientWidth);
    });
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      dragged += Math.abs(event.movementX);
      this.show(this.start - (event.movementX * this.length) / canvas.clientWidth, this.length);
    };
    canvas.onclick = (event) => {
      const row = this.rowAt(event);
      if (row !== undefined && dragged < 4) view.select(row);
    };
    canvas.ondblclick = (event) => {
      const row = this.rowAt(event);
      if (row !== undefined) this.show(this.spans.start[row] ?? 0, this.spans.length[row]);
    };
    attachTooltip(canvas, (event) => {
      const [row, model] = [this.rowAt(event), view.model];
      if (row === undefined) return undefined;
      const cost = view.cost === null ? undefined : model.columns[view.cost];
      const value = cost && `${visible(cost.counter.name)}: ${cost.explained(row)}`;
      return [model.path(row) + model.label(row), placeOf(model, row), model.detail(row), value].filter(Boolean).join("\n");
    });
  }

  /**
   * @param {number} factor
   * @param {number} anchor The point that stays, from 0 at the left to 1 at the right.
   */
  zoom(factor, anchor) {
    const length = Math.max(this.length * factor, 10);
    this.show(this.start + (this.length - length) * anchor, length);
  }

  /** Where the selected sample starts and ends, if it has a place. */
  selectedSpan() {
    const row = this.view.row;
    const start = row === undefined ? null : this.spans.start[row];
    return row === undefined || start === null ? undefined : { start, end: start + this.spans.length[row] };
  }

  /** @param {number} factor */
  zoomOnSelection(factor) {
    const span = this.selectedSpan();
    if (!span) return this.zoom(factor, 0.5);
    const length = Math.max(this.length * factor, 10);
    this.show((span.start + span.end - length) / 2, length);
  }

  /** Pans to the selected sample if it is out of sight. */
  reveal() {
    const span = this.selectedSpan();
    if (!span || (span.end > this.start && span.start < this.start + this.length)) return;
    this.clamp((span.start + span.end - this.length) / 2, this.length);
  }

  /** The start and the end of the chosen frames. */
  extent() {
    const frames = this.view.frame ? [this.view.frame] : this.view.model.data.frames;
    const last = frames[frames.length - 1];
    return [frames[0].start, last.start + last.length];
  }

  /**
   * Moves to a stretch, as far as it lies inside the chosen frames.
   * @param {number} start
   * @param {number} length
   */
  clamp(start, length) {
    const [first, end] = this.extent();
    this.length = Math.max(1, Math.min(length, end - first));
    this.start = Math.max(first, Math.min(start, end - this.length));
    this.view.stretch = this.length < end - first ? [this.start, this.length] : undefined;
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  show(start, length) {
    this.clamp(start, length);
    this.view.changed("zoom");
  }

  /**
   * Calls `visit` with the pixels of each sample in sight.
   * @param {(row: number, left: number, right: number) => void} visit
   */
  eachInSight(visit) {
    const width = this.canvas.clientWidth;
    const { start: starts, length: lengths, lane: lanes } = this.spans;
    starts.forEach((start, row) => {
      if (start === null || lanes[row] >= MOST_LANES || !this.view.inFrame(row)) return;
      const left = ((start - this.start) * width) / this.length;
      const right = left + (lengths[row] * width) / this.length;
      if (right >= 0 && left <= width) visit(row, Math.max(left, 0), Math.min(right, width));
    });
  }

  /** @param {MouseEvent} event */
  rowAt({ offsetX, offsetY }) {
    const lane = Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT);
    /** @type {number | undefined} */
    let nearest;
    let reach = 2;
    this.eachInSight((row, left, right) => {
      const distance = Math.max(left - offsetX, offsetX - right);
      if (this.spans.lane[row] === lane && distance < reach) [nearest, reach] = [row, distance];
    });
    return nearest;
  }

  draw() {
    const { model, matches, selected } = this.view;
    const context = freshContext(this.canvas);
    this.drawAxis(context);
    const kinds = ["draw", "dispatch", "transfer", "render-pass", "region"];
    const colors = new Map(kinds.map((kind) => [kind, themeColor(kind)]));
    const [text, faded] = [themeColor("text"), themeColor("line")];
    // Thousands of samples can share a pixel. One paints it, and a match paints over the rest.
    const painted = new Int32Array(MOST_LANES * 2).fill(-1);
    let outline = () => {};
    this.eachInSight((row, left, right) => {
      const lane = this.spans.lane[row];
      const top = AXIS_HEIGHT + lane * LANE_HEIGHT;
      const width = right - left;
      if (row === selected) outline = () => context.strokeRect(left, top, Math.max(width, 1), LANE_HEIGHT - 2);
      const [pixel, layer] = [Math.floor(left), lane * 2 + matches[row]];
      if (width < 1 && (painted[layer] === pixel || painted[lane * 2 + 1] === pixel)) return;
      painted[layer] = pixel;
      context.fillStyle = (matches[row] && colors.get(model.samples.kind[row])) || faded;
      if (width < 3) return context.fillRect(pixel, top, Math.ceil(width) || 1, LANE_HEIGHT - 2);
      context.fillRect(left, top, width - 1, LANE_HEIGHT - 2);
      context.fillStyle = text;
      const [label, room] = [width > 36 ? model.label(row) : "", Math.floor((width - 8) / 6.4)];
      const fitted = label.length > room && label ? `${label.slice(0, room - 1)}…` : label;
      if (fitted) context.fillText(fitted, left + 4, top + LANE_HEIGHT / 2, width - 8);
    });
    context.strokeStyle = text;
    context.lineWidth = 1.5;
    outline();
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxis(context) {
    if (!this.spans.timed) return;
    const width = this.canvas.clientWidth;
    const wanted = Math.max(1, (this.length * 110) / width);
    const decade = 10 ** Math.floor(Math.log10(wanted));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= wanted) ?? 10);
    const start = this.start - this.extent()[0];
    const first = Math.ceil(start / step) * step;
    const [from, to] = [start, start + this.length].map(readableTime);
    this.canvas.setAttribute("aria-label", `Samples over time, from ${from} to ${to}`);
    // Far from zero, three digits cannot tell ticks apart, so they count from the first.
    const isRelative = first > step * 50;
    for (let offset = 0; offset < this.length; offset += step) {
      const x = Math.round(((first - start + offset) * width) / this.length);
      context.fillStyle = themeColor("line");
      context.fillRect(x, 0, 1, this.canvas.clientHeight);
      context.fillStyle = themeColor("muted");
      const label = isRelative && offset ? `+${readableTime(offset)}` : readableTime(first + offset);
      context.fillText(label, x + 4, 8);
    }
  }
}
