// Describing elements, and changing the document to match. Text only ever becomes text nodes, never markup.

/**
 * @typedef {Event & { currentTarget: HTMLInputElement }} FieldEvent
 * @typedef {PointerEvent & { currentTarget: Element }} PressEvent
 * @typedef {Tag | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 */

/**
 * Attributes and listeners. `key` tells an element from others like it, and `mounted` is called once it is on the page.
 * @typedef {{
 *   [attribute: string]: unknown,
 *   style?: Record<string, string>,
 *   mounted?: (element: HTMLElement) => unknown,
 *   onclick?: (event: PressEvent) => unknown,
 *   onchange?: (event: FieldEvent) => unknown,
 *   oninput?: (event: FieldEvent) => unknown,
 *   onsubmit?: (event: SubmitEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 *   ondrop?: (event: DragEvent) => unknown,
 *   ontouchmove?: (event: TouchEvent) => unknown,
 *   onpointerdown?: (event: PressEvent) => unknown,
 *   onpointermove?: (event: PressEvent) => unknown,
 * }} Properties
 */

const SVG = "http://www.w3.org/2000/svg";
const FIELDS = "input, select, textarea";

class Tag {
  /**
   * @param {string} selector
   * @param {Properties} properties
   * @param {Children} children
   */
  constructor(selector, properties, children) {
    this.selector = selector;
    this.properties = properties;
    this.children = children;
  }
}

/**
 * Describes an element, as in `h("p.note", { id: "hint" }, "Text")`. The properties may be left out.
 * @param {string} selector
 * @param {Properties | Child} [first]
 * @param {Children} rest
 */
export function h(selector, first, ...rest) {
  if (typeof first !== "object" || first === null || first instanceof Tag || Array.isArray(first)) {
    return new Tag(selector, {}, [first, ...rest]);
  }
  return new Tag(selector, first, rest);
}

/** @type {WeakMap<Node, Tag>} */
const drawn = new WeakMap();

/**
 * @param {Child} child
 * @returns {(Tag | string)[]}
 */
function flattened(child) {
  if (Array.isArray(child)) return child.flatMap(flattened);
  if (child instanceof Tag) return [child];
  return child === false || child == null || child === "" ? [] : [String(child)];
}

/** @param {Tag | string | undefined} child */
const identity = (child) => (child instanceof Tag ? `${child.selector} ${child.properties.key ?? ""}` : "text");

/**
 * Gives `parent` these children. An element that is still wanted stays in place, and so keeps its focus.
 * @param {Element} parent
 * @param {Child} children
 */
export function patch(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const name = node instanceof Text || drawn.has(node) ? identity(drawn.get(node)) : "foreign";
    if (!spare.get(name)?.push(node)) spare.set(name, [node]);
  }
  const wanted = flattened(children);
  const nodes = wanted.map((child) => spare.get(identity(child))?.pop() ?? create(parent, child));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  wanted.forEach((child, at) => {
    const node = nodes[at];
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (child instanceof Tag) redraw(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
  });
}

/**
 * @param {Element} parent
 * @param {Tag | string} child
 * @returns {ChildNode}
 */
function create(parent, child) {
  if (typeof child === "string") return new Text(child);
  const [name, ...classes] = child.selector.split(".");
  const isSvg = name === "svg" || parent.namespaceURI === SVG;
  const element = isSvg ? document.createElementNS(SVG, name) : document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  const { mounted } = child.properties;
  if (mounted) queueMicrotask(() => mounted(/** @type {HTMLElement} */ (element)));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Tag} tag
 */
function redraw(element, tag) {
  const old = drawn.get(element);
  if (old === tag) return;
  drawn.set(element, tag);
  const before = old?.properties ?? {};
  const { value, checked, style } = tag.properties;
  for (const name of Object.keys({ ...before, ...tag.properties })) {
    if (before[name] !== tag.properties[name]) assign(element, name, tag.properties[name]);
  }
  // The Content-Security-Policy forbids a style attribute, but not these properties.
  for (const [name, setting] of Object.entries(style ?? {})) element.style.setProperty(name, setting);
  patch(element, tag.children);

  if (!element.matches(FIELDS)) return;
  const field = /** @type {HTMLInputElement} */ (element);
  const isBeingTyped = value === before.value && element === document.activeElement && field.type !== "select-one";
  if (value !== undefined && !isBeingTyped && field.value !== String(value)) field.value = String(value);
  if (checked !== undefined) field.checked = Boolean(checked);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function assign(element, name, value) {
  if (["key", "mounted", "style", "checked"].includes(name)) return;
  if (name === "value" && element.matches(FIELDS)) return;
  if (name.startsWith("on")) Reflect.set(element, name, value);
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}
