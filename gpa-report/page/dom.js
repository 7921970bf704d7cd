// @ts-check
// Building blocks of the page. A capture's text only ever becomes text nodes, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
function typedPart(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page lacks #${id}`);
  return found;
}

/** @param {string} id */
function part(id) {
  return typedPart(id, HTMLElement);
}

/**
 * Adds a term and its definition to a list.
 * @param {HTMLElement} list
 * @param {string} term
 * @param {(Node | string)[]} definition
 */
function define(list, term, ...definition) {
  const title = element("dt", "", visible(term));
  list.append(title, element("dd", "", ...definition));
  return title;
}

/**
 * Calls `act` on a click, but not on the one that ends a drag over text.
 * @param {HTMLElement} target
 * @param {() => void} act
 */
function onPlainClick(target, act) {
  target.onclick = () => {
    const selection = getSelection();
    if (!selection || selection.isCollapsed || !target.contains(selection.focusNode)) act();
  };
}

/**
 * A button whose text can be selected, which that of a `button` element cannot.
 * @param {string} className
 * @param {() => void} act
 * @param {(Node | string)[]} children
 */
function choice(className, act, ...children) {
  const made = element("div", `choice ${className}`, ...children);
  made.setAttribute("role", "button");
  made.tabIndex = 0;
  onPlainClick(made, act);
  made.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    act();
  };
  return made;
}

/**
 * Returns a function that calls `build` only if its key has changed. What stays in place keeps
 * its focus, its scroll position and any selected text.
 * @param {() => void} build
 */
function whenChanged(build) {
  /** @type {string | undefined} */
  let last;
  return (/** @type {unknown[]} */ ...key) => {
    if (last === key.join()) return;
    last = key.join();
    build();
  };
}

/** @param {string} name */
function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas, and returns a context that draws in CSS pixels at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/**
 * Calls `draw` again whenever a canvas's size or the colour scheme may have changed.
 * @param {() => void} draw
 */
function redrawOnChange(draw) {
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/**
 * Shows what `describe` says about the point under the pointer.
 * @param {HTMLElement} target
 * @param {(event: MouseEvent) => string | undefined} describe
 */
function attachTooltip(target, describe) {
  const tooltip = part("tooltip");
  target.addEventListener("pointerleave", () => (tooltip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    const text = describe(event);
    tooltip.hidden = text === undefined;
    tooltip.textContent = text ?? "";
    tooltip.style.left = "0";
    const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24);
    tooltip.style.left = `${Math.max(0, left)}px`;
    tooltip.style.top = `${Math.max(0, event.clientY - tooltip.offsetHeight - 10)}px`;
  });
}
