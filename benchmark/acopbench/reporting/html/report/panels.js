// Components of the overview: cards, panels and expandable charts.

const COLLAPSED_BAR_COUNT = 6;
const COLLAPSED_NAME_COUNT = 12;

const createPanel = (title, note, ...content) =>
  createElement("section.panel", {}, createElement("h2", {}, title), createElement("p.note", {}, note), content);
const formatInterval = (interval, format) => interval && `${format(interval[0])} to ${format(interval[1])}`;
const createDescribedLabel = (title, description) => [title, createElement("small.description", {}, description)];

/** `metric` has a `title`, a `hint` and `lower_is_better`. */
function createCard(metric, value, interval, className = "", units = "") {
  return createElement(
    `div.card${className}`,
    {},
    createElement("h2", {}, metric.title),
    createElement("p.value", {}, value),
    createElement("p.direction", {}, formatDirection(metric)),
    interval && createElement("p.interval", {}, "95% interval ", createElement("b", {}, interval), `, from ${units}`),
    createElement("p.note", {}, metric.hint),
  );
}

const createTooLittleTextNotice = (variant) =>
  DATA.too_little_text.includes(variant) && createElement("p.notice", {}, DATA.too_little_text_messages.notice);

const createWerCard = (wer) =>
  createCard(
    { title: "WER", hint: "Word error rate: word edits over the truth's words. Unfiltered.", lower_is_better: true },
    formatPercent(wer, 2),
  );

/** Returns the chart row fields for `value` as a share of `total`. `link` is dropped if `value` is 0. */
const createShareFields = (value, total, link) => ({
  value,
  text: formatPercent(divideOrNull(value, total)),
  note: formatCount(value),
  link: value > 0 && link,
});

/** Renders the first `collapsedCount` items, with a button that expands the list. */
function createExpandableList(items, collapsedCount, render) {
  const container = createElement("div");
  let isExpanded = true;
  function toggleExpanded() {
    isExpanded = !isExpanded;
    setChildren(container, render(isExpanded ? items : items.slice(0, collapsedCount)));
    setChildren(button, isExpanded ? "Show fewer" : `Show all ${formatCount(items.length)}`);
  }
  const button = createElement("button.link", { onclick: toggleExpanded });
  toggleExpanded();
  return [container, items.length > collapsedCount && button];
}

const createExpandableChart = (rows) =>
  createExpandableList(rows, COLLAPSED_BAR_COUNT, (visibleRows) => createBarChart(visibleRows));

function createPageListNotice(names = [], description) {
  const suffix =
    names.length > COLLAPSED_NAME_COUNT ? ` and ${formatCount(names.length - COLLAPSED_NAME_COUNT)} more` : "";
  const nameList = `${names.slice(0, COLLAPSED_NAME_COUNT).join(", ")}${suffix}`;
  return (
    names.length > 0 &&
    createElement(
      "p.notice",
      {},
      createElement("b", {}, `${formatQuantity(names.length, "page")} ${description}: `),
      nameList,
    )
  );
}
