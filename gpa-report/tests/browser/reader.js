// @ts-check
// Uses the page as a reader would, through its elements alone. The page lies in a frame of this one.

const reader = {
  frame: document.getElementsByTagName("iframe")[0],

  window: () => /** @type {Window} */ (reader.frame.contentWindow),

  /** @param {string} selector */
  find: (selector) => /** @type {HTMLElement[]} */ ([...reader.window().document.querySelectorAll(selector)]),

  /** @param {string} selector */
  texts: (selector) => reader.find(selector).map((found) => found.textContent),

  /** @param {string} selector */
  values: (selector) => reader.find(selector).map((found) => /** @type {HTMLInputElement} */ (found).value),

  /** @param {string} selector */
  displayed: (selector) => reader.find(selector).filter((found) => found.getClientRects().length > 0),

  labels: () => reader.texts("#table-rows .label"),

  /** @param {string} selector */
  click: (selector, nth = 0) => reader.find(selector)[nth].click(),

  /**
   * @param {string} selector
   * @param {string} value
   */
  enter(selector, value) {
    const control = /** @type {HTMLInputElement} */ (reader.find(selector)[0]);
    control.value = value;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
  },

  /** @param {string} key */
  press: (key) => reader.find("#table")[0].dispatchEvent(new KeyboardEvent("keydown", { key })),

  scrollToEnd() {
    const [table] = reader.find("#table");
    table.scrollTop = table.scrollHeight;
    table.dispatchEvent(new Event("scroll"));
  },

  /**
   * @param {string} selector
   * @param {number} x
   * @param {number} y
   */
  clickAt(selector, x, y) {
    const [target] = reader.find(selector);
    const box = target.getBoundingClientRect();
    target.dispatchEvent(new MouseEvent("click", { clientX: box.x + x, clientY: box.y + y }));
  },

  /**
   * @param {number} part How far along, from 0 to 1.
   * @param {number} y
   */
  clickTimeline: (part, y) => reader.clickAt("#timeline", reader.find("#timeline")[0].clientWidth * part, y),

  /** The stretch of time that the timeline shows. */
  stretch: () => reader.find("#timeline")[0].getAttribute("aria-label")?.replace("Samples over time, ", ""),

  /**
   * Whether an element's middle and both its sides are in the window, and under nothing else.
   * @param {HTMLElement | undefined} target
   */
  canSee(target) {
    if (!target) return false;
    const { left, right, top, height } = target.getBoundingClientRect();
    const isOnTop = (/** @type {number} */ x) => target.contains(target.ownerDocument.elementFromPoint(x, top + height / 2));
    return [left + 4, (left + right) / 2, right - 4].every(isOnTop);
  },

  /** @param {HTMLElement} target */
  isCut: (target) => target.scrollWidth > target.clientWidth,

  /**
   * Selects an element's text, with the click that ends a drag. Returns what is selected then.
   * @param {string} selector
   */
  async dragOver(selector) {
    const [target] = reader.find(selector);
    reader.window().getSelection()?.selectAllChildren(target);
    target.click();
    reader.find("#table")[0].dispatchEvent(new Event("scroll"));
    await reader.settle();
    return String(reader.window().getSelection());
  },

  /**
   * Per highlight of the large picture, the first and the last column that it tints, in percent.
   */
  highlights: () =>
    reader.find("#stage canvas").map((found) => {
      const canvas = /** @type {HTMLCanvasElement} */ (found);
      const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
      const columns = [...pixels].flatMap((byte, at) => (at % 4 === 3 && byte ? [(at >> 2) % canvas.width] : []));
      return [Math.min(...columns), Math.max(...columns) + 1].map((x) => (x * 100) / canvas.width);
    }),

  /** Waits until the pictures are drawn, and the address is up to date. */
  async settle() {
    const isSettled = () => {
      const { document: page, location: address } = reader.window();
      const isAddressed = address.protocol !== "file:" || (page.documentElement.dataset.view ?? "") === address.hash.slice(1);
      return isAddressed && !page.querySelector("[aria-busy]");
    };
    do await new Promise((resolve) => setTimeout(resolve, 20));
    while (!isSettled());
  },

  /**
   * Waits for the page that `go` leads to.
   * @param {() => unknown} go
   */
  async load(go) {
    await new Promise((resolve) => {
      reader.frame.onload = resolve;
      go();
    });
    await reader.settle();
  },

  async leave() {
    await reader.settle();
    await reader.load(() => reader.window().location.assign("elsewhere.html"));
  },

  back: () => reader.load(() => history.back()),

  async reload() {
    await reader.settle();
    await reader.load(() => reader.window().location.reload());
  },

  /** @param {string} address */
  async visit(address) {
    await reader.leave();
    await reader.load(() => reader.window().location.assign(address));
  },

  /** Opens what a browser saves of the page: its elements as they are now, without the address. */
  openSavedCopy: () => reader.load(() => (reader.frame.srcdoc = `<!doctype html>${reader.find("html")[0].outerHTML}`)),

  /**
   * @param {number} width
   * @param {number} height
   */
  async resize(width, height) {
    Object.assign(reader.frame, { width, height });
    await new Promise((resolve) => reader.window().addEventListener("resize", resolve));
  },

  /**
   * Opens the page, and logs what `steps` saw, as JSON, for the test to read.
   * @param {() => Promise<unknown>} steps
   */
  async report(steps) {
    await reader.load(() => (reader.frame.src = "report.html"));
    console.log(`seen ${encodeURIComponent(JSON.stringify(await steps()))}`);
  },
};
