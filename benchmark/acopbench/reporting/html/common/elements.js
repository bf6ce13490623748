// DOM and formatting functions shared by all scripts. Text enters the DOM only as text nodes and attribute values.

const DATA = JSON.parse(document.getElementById("data").textContent);
const DASH = "–";
/**
 * Optional hooks that each metric's script registers under the metric's name. For the overview: `createCards`,
 * `createPanels`, `createColumns` and the `examples` kinds. For the page view: `getRegions`, `getPageStats`,
 * `getPageNotices` and `createPageSection`.
 */
const METRIC_HOOKS = {};
const SVG_TAGS = ["svg", "g", "image", "line", "rect", "text", "title", "pattern"];

/**
 * Creates an element from a `selector` of the form "tag.class.class". `on…` attributes are event listeners. Attributes
 * and children that are null or false are omitted.
 */
function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) node.style.setProperty(...rule);
    else node.setAttribute(name, value);
  }
  return setChildren(node, children);
}

function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

/** Creates mutually exclusive toggle buttons. `options` are [value, label] pairs. */
function createToggleGroup(label, options, selected, onSelect) {
  const selectValue = (value) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", options[index][0] === value));
    onSelect(value);
  };
  const buttons = options.map(([value, text]) =>
    createElement("button", { "aria-pressed": String(value === selected), onclick: () => selectValue(value) }, text),
  );
  return createElement("div.toggle-group", { role: "group", "aria-label": label }, buttons);
}

const createIconButton = (label, icon, onclick) =>
  createElement("button.icon", { "aria-label": label, title: label, onclick }, icon);
const createSwatch = (color) => createElement("i.swatch", { style: { "background-color": color } });
const createLegendItem = (symbol, description) => createElement("span.key", {}, symbol, description);
const getBucketColor = (bucket) => DATA.buckets[bucket][1];

const INTEGER_FORMAT = new Intl.NumberFormat("en");
const formatCount = (value) => (value == null ? DASH : INTEGER_FORMAT.format(value));
const formatQuantity = (value, noun) => `${formatCount(value)} ${noun}${value === 1 ? "" : "s"}`;
const formatPercent = (rate, decimals = 1) => (rate == null ? DASH : `${(rate * 100).toFixed(decimals)}%`);
const formatScore = (value) => (value == null ? DASH : value.toFixed(3));
const hasTooLittleText = (metric, variant) => metric.is_error_rate && Boolean(DATA.too_little_text?.includes(variant));
/** Returns the function that formats the values of `metric` in `variant`. */
function getFormatter(metric, variant) {
  if (hasTooLittleText(metric, variant)) return () => DATA.too_little_text_messages.value;
  return metric.is_percentage ? (rate) => formatPercent(rate, 2) : formatScore;
}
const formatDirection = (metric) => (metric.lower_is_better ? "↓ lower is better" : "↑ higher is better");
/** Falls back to "unfiltered", because only error rates have variants. */
const getForVariant = (byVariant, variant) => byVariant[variant] ?? byVariant.unfiltered;
const divideOrNull = (numerator, denominator) => (denominator ? numerator / denominator : null);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** Memoizes `compute` by the identity of its argument, without keeping the argument alive. */
function memoizeByObject(compute) {
  const cache = new WeakMap();
  return (object) => (cache.has(object) ? cache : cache.set(object, compute(object))).get(object);
}

/** Splits `items` into runs. `isSameRun(item, previous)` is true if `item` continues the current run. */
function groupConsecutive(items, isSameRun) {
  const runs = [];
  items.forEach((item, index) =>
    index && isSameRun(item, items[index - 1]) ? runs.at(-1).push(item) : runs.push([item]),
  );
  return runs;
}
