// @ts-check
// The table. It builds only the rows in sight, so its size costs nothing.

const ROW_HEIGHT = 26;
const ROWS_IN_SIGHT = 22;
const DEEPEST_INDENT = 12;
/** Browsers limit an element's height. Past this, a pixel of scrolling moves the rows further. */
const TALLEST_EXTENT = 8e6;

class Table {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.scroller = part("table");
    this.scroller.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    const { columns, data } = view.model;
    // A draw's bar is measured against draws; beside its frame it would be invisible.
    this.barScales = columns.map((column) =>
      [0, 1].map((isItem) => column.largest((row) => data.is_item[row] === isItem)),
    );
    this.widths = columns.map((column, at) => {
      const total = toNumber(data.totals[at]?.number ?? null) || 0;
      const widest = readable(Math.max(total, ...this.barScales[at]), column.counter).length;
      return `${Math.min(Math.max(column.counter.name.length + 2, widest, 9), 32) * 7.6 + 12}px`;
    });
    /** @type {number[]} The counters in the table, left to right. */
    this.columns = [];
    /** @type {Map<Entry, HTMLElement>} The lines in sight. They are reused, to keep selected text. */
    this.lines = new Map();
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = (event) => this.navigate(event);
    this.buildHeadOnce = whenChanged(() => this.buildHead());
    view.listeners.push((what) => {
      if (what === "scope" || what === "rows") this.rebuild();
      if (what === "scope" || what === "selection") this.reveal();
    });
    addEventListener("resize", () => this.resize());
  }

  rebuild() {
    const { view } = this;
    const { columns, size } = view.model;
    const cost = view.tableCost();
    const isShown = (/** @type {number} */ at) => view.showsBlank || !columns[at].isBlank || at === view.sort?.column;
    this.columns = [cost ?? [], [...columns.keys()].filter((at) => at !== cost && isShown(at))].flat();
    this.buildHeadOnce(this.columns);
    [...part("table-head").children].slice(1).forEach((heading, position) => {
      if (view.sort?.column !== this.columns[position]) return heading.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", view.sort.ascending ? "ascending" : "descending");
    });
    const [count, all] = [view.entries.length, counted(size, "row")];
    const rows = count === size ? all : `${GROUPED.format(count)} of ${all}`;
    part("row-count").textContent = view.groupKey ? counted(view.groups.size, "group") : rows;
    this.scroller.setAttribute("aria-rowcount", String(count + 1));
    this.lines.clear();
    this.resize();
  }

  buildHead() {
    const { view, scroller } = this;
    const order = element("button", "name", "Sample");
    order.title = "Back to the first order";
    const buttons = this.columns.map((column) => {
      const { counter } = view.model.columns[column];
      const button = element("button", "cell clipped", visible(counter.name));
      button.title = describeCounter(counter);
      button.style.width = this.widths[column];
      // The browser does not know that the first column lies over the others.
      button.onfocus = () => {
        const [own, fixed] = [button.getBoundingClientRect(), order.getBoundingClientRect()];
        const beyond = own.right - (scroller.getBoundingClientRect().left + scroller.clientWidth);
        scroller.scrollLeft += Math.min(own.left - fixed.right, Math.max(beyond, 0));
      };
      return button;
    });
    [order, ...buttons].forEach((button, position) => {
      button.setAttribute("role", "columnheader");
      button.onclick = () => {
        const column = this.columns[position - 1];
        const ascending = button !== order && view.sort?.column === column && !view.sort.ascending;
        view.sort = button === order ? undefined : { column, ascending };
        this.rearrange();
      };
    });
    part("table-head").replaceChildren(order, ...buttons);
  }

  /** Shows other rows or another order: from the top, or where the selection now is. */
  rearrange() {
    this.scroller.scrollTop = 0;
    this.view.changed("rows");
    this.reveal();
  }

  /** The height of the heading and all rows. */
  fullHeight() {
    return (this.view.entries.length + 1) * ROW_HEIGHT;
  }

  /** How far the rows move for a pixel of scrolling. */
  gearing() {
    const [full, window] = [this.fullHeight(), this.scroller.clientHeight];
    return full > TALLEST_EXTENT ? (full - window) / (TALLEST_EXTENT - window) : 1;
  }

  resize() {
    part("table-extent").style.height = `${Math.min(this.fullHeight(), TALLEST_EXTENT)}px`;
    part("table-window").style.height = "0";
    part("table-window").style.height = `${this.scroller.clientHeight}px`;
    this.draw();
  }

  /** Scrolls as little as it takes to show the selected line. */
  reveal() {
    const { scroller, view } = this;
    const position = view.entries.indexOf(view.selected ?? NaN);
    if (position >= 0) {
      const atTop = (position * ROW_HEIGHT) / this.gearing();
      const atBottom = ((position + 2) * ROW_HEIGHT - scroller.clientHeight) / this.gearing();
      scroller.scrollTop = Math.max(atBottom, Math.min(scroller.scrollTop, atTop));
    }
    this.draw();
  }

  /** Scrolls the page until the selected line is in the window, and clear of the details. */
  revealInWindow() {
    const line = this.lines.get(this.view.selected ?? NaN)?.getBoundingClientRect();
    if (!line) return;
    const details = part("details");
    const foot = getComputedStyle(details).position === "fixed" ? details.getBoundingClientRect().top : innerHeight;
    scrollBy(0, Math.min(line.top - ROW_HEIGHT, Math.max(line.bottom + ROW_HEIGHT - foot, 0)));
  }

  /** @param {KeyboardEvent} event */
  navigate(event) {
    const { view } = this;
    const { entries, selected } = view;
    // With Alt, the arrows are the browser's Back and Forward.
    if (event.altKey) return;
    const page = Math.max(1, Math.floor(this.scroller.clientHeight / ROW_HEIGHT) - 2);
    /** @type {Record<string, number | undefined>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const move = moves[event.key];
    if (move !== undefined && entries.length) {
      view.select(entries[Math.max(0, Math.min(entries.indexOf(selected ?? NaN) + move, entries.length - 1))]);
    } else if (/^Arrow(Left|Right)$/.test(event.key) && selected !== undefined && view.canCollapse(selected)) {
      view.collapse(selected, event.key === "ArrowLeft");
      view.changed("rows");
    } else {
      return;
    }
    event.preventDefault();
    this.scroller.focus({ preventScroll: true });
    this.revealInWindow();
  }

  draw() {
    const { entries, selected } = this.view;
    const offset = this.scroller.scrollTop * this.gearing();
    const first = Math.floor(offset / ROW_HEIGHT);
    const inSight = entries.slice(first, first + ROWS_IN_SIGHT);
    this.lines = new Map(inSight.map((entry, at) => [entry, this.lines.get(entry) ?? this.line(entry, first + at)]));
    const body = part("table-rows");
    const wanted = new Set(/** @type {Iterable<Element>} */ (this.lines.values()));
    for (const line of [...body.children]) if (!wanted.has(line)) line.remove();
    [...wanted].forEach((line, at) => body.children[at] === line || body.insertBefore(line, body.children[at] ?? null));
    for (const [entry, line] of this.lines) line.setAttribute("aria-selected", String(entry === selected));
    this.scroller.setAttribute("aria-activedescendant", this.lines.get(selected ?? NaN)?.id ?? "");
    body.style.marginTop = `${first * ROW_HEIGHT - offset}px`;
  }

  /**
   * @param {Entry} entry
   * @param {number} position
   */
  line(entry, position) {
    const { view } = this;
    const { model } = view;
    const group = view.groups.get(~entry);
    const isTree = view.arrangement === "tree";
    const depth = isTree ? model.depths[entry] : Number(!group && view.groupKey !== undefined);
    const twist = element("span", "twist");
    const name = element("div", "name", twist, ...(group ? this.groupName(group) : this.rowName(entry)));
    name.style.paddingLeft = `min(${Math.min(depth, DEEPEST_INDENT) * 14}px, 8vw)`;
    const cells = this.columns.map((column) => {
      const cell = group ? this.groupCell(group, column) : this.rowCell(entry, column);
      cell.style.width = this.widths[column];
      return cell;
    });
    const line = element("div", group || view.matches[entry] ? "row" : "row context", name, ...cells);
    for (const cell of line.children) cell.setAttribute("role", "gridcell");
    line.id = `line-${position}`;
    line.classList.toggle("container", !model.data.is_item[entry]);
    line.setAttribute("role", "row");
    line.setAttribute("aria-level", String(depth + 1));
    line.setAttribute("aria-rowindex", String(position + 2));
    onPlainClick(line, () => {
      view.select(entry);
      this.revealInWindow();
    });
    if (view.canCollapse(entry)) {
      line.setAttribute("aria-expanded", String(!view.isCollapsed(entry)));
      twist.onclick = () => {
        view.collapse(entry, !view.isCollapsed(entry));
        view.changed("rows");
      };
    }
    return line;
  }

  /** @param {number} row */
  rowName(row) {
    const { view } = this;
    const { model } = view;
    const kind = element("span", `kind ${model.samples.kind[row]}`);
    kind.title = model.samples.kind[row];
    const withPath = view.arrangement !== "tree";
    return [kind, nameElement(model, row, { withPath, withFrame: view.spansFrames() && (withPath || !model.depths[row]) })];
  }

  /** @param {Group} group */
  groupName(group) {
    const { view } = this;
    const cost = view.tableCost();
    const share = cost === null ? "" : percent(view.share(group.sum(view.model.columns[cost]), cost));
    const detail = element("span", "detail muted clipped", `  ${group.contents(view.model)}`);
    const name = element("span", "sample", element("span", "label clipped", group.name), detail);
    name.title = group.name;
    return [name, element("span", "share muted", share)];
  }

  /**
   * @param {number} row
   * @param {number} position
   */
  rowCell(row, position) {
    const { columns, data } = this.view.model;
    const column = columns[position];
    const why = column.whyMissing(row);
    const cell = element("div", why === undefined ? "cell clipped" : "cell missing", column.text(row));
    const fill = column.numbers[row] / this.barScales[position][data.is_item[row]];
    cell.title = why ?? `${column.stored.values.numbers[row]} ${visible(column.counter.unit)}`.trim();
    if (fill > 0) cell.style.setProperty("--fill", `${Math.min(fill, 1) * 100}%`);
    return cell;
  }

  /**
   * Its bar is its share of the total.
   * @param {Group} group
   * @param {number} position
   */
  groupCell(group, position) {
    const column = this.view.model.columns[position];
    const sum = group.sum(column);
    const text = sum === undefined ? "" : readable(sum, column.counter);
    const cell = element("div", sum === null ? "cell missing" : "cell clipped", text);
    if (sum === null) cell.title = group.rows.map((row) => column.whyMissing(row)).find(Boolean) ?? "";
    const fill = this.view.share(sum, position);
    if (fill > 0) cell.style.setProperty("--fill", `${Math.min(fill, 1) * 100}%`);
    return cell;
  }
}
