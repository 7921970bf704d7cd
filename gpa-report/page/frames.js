// @ts-check
// The chart of cost per frame.

const CHART_MARGIN = 16;
const WIDEST_BAR = 90;

class FrameChart {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.frames = view.model.data.frames;
    this.canvas = typedPart("frame-chart", HTMLCanvasElement);
    this.canvas.onclick = ({ offsetX }) => {
      const frame = this.frameAt(offsetX);
      if (frame) view.chooseFrame(frame === view.frame ? undefined : frame);
    };
    attachTooltip(this.canvas, ({ offsetX }) => {
      const [frame, cost] = [this.frameAt(offsetX), view.frameCost()];
      if (!frame || cost === null) return undefined;
      const { number = null, missing = null } = frame.totals[cost] ?? {};
      const value = missing ? `missing: ${visible(missing)}` : readable(number, view.model.columns[cost].counter);
      return `frame ${frame.number}: ${value}`;
    });
    view.listeners.push((what) => what === "scope" && this.draw());
    redrawOnChange(() => this.draw());
  }

  /** The width of a frame, in pixels. */
  pitch() {
    return Math.min(this.canvas.clientWidth / this.frames.length, WIDEST_BAR);
  }

  /**
   * @param {number} x
   * @returns {Frame | undefined}
   */
  frameAt(x) {
    return this.frames[Math.floor(x / this.pitch())];
  }

  draw() {
    const { view, frames, canvas } = this;
    const cost = view.frameCost();
    part("frames").hidden = frames.length < 2 || cost === null || !frames[0].totals[cost];
    if (part("frames").hidden || cost === null) return;
    const { counter } = view.model.columns[cost];
    const totals = frames.map((frame) => toNumber(frame.totals[cost]?.number ?? null));
    const known = totals.filter(Number.isFinite).sort((a, b) => a - b);
    const most = known[known.length - 1];
    const ends = new Set([known[0], most].map((total) => readable(total ?? null, counter)));
    part("frame-range").textContent = `${visible(counter.name)}: ${[...ends].join(" to ")}; click a frame to show only that`;

    const context = freshContext(canvas);
    const [pitch, bottom] = [this.pitch(), canvas.clientHeight - CHART_MARGIN];
    const [plain, chosen, muted] = ["draw", "accent", "muted"].map(themeColor);
    const labelEvery = Math.ceil(70 / pitch);
    context.textAlign = labelEvery > 1 ? "left" : "center";
    frames.forEach((frame, at) => {
      const height = isNaN(totals[at]) ? 0 : Math.max(1, (totals[at] / most) * (bottom - CHART_MARGIN) || 0);
      const width = Math.max(1, pitch * 0.85);
      context.fillStyle = frame === view.frame ? chosen : plain;
      context.fillRect(at * pitch, bottom - height, width, height);
      if (at % labelEvery) return;
      const x = at * pitch + (labelEvery > 1 ? 0 : width / 2);
      context.fillStyle = muted;
      context.fillText(`frame ${frame.number}`, x, bottom + 9);
      if (labelEvery === 1) context.fillText(readable(frame.totals[cost]?.number ?? null, counter), x, bottom - height - 7);
    });
  }
}
