// Bar charts. Each is a table, so that screen readers can read its values.

/**
 * Each row has `label`, `value` and `text`, and optionally `color`, `note`, `interval` and `link`. If `total` is given,
 * it is the value of a full-width bar, and the track behind each bar is visible.
 */
function createBarChart(rows, total) {
  const maxValue = total ?? rows.reduce((max, row) => Math.max(max, row.interval?.[1] ?? row.value ?? 0), 0);
  const createRow = (row) =>
    createElement(
      row.link ? "tr.linked" : "tr",
      { onclick: row.link && followRowLink },
      createElement("th", { scope: "row" }, row.link ? createElement("a", { href: row.link }, row.label) : row.label),
      createElement(
        "td.track",
        {},
        createBar([[row.value, row.color]], maxValue),
        row.interval && createErrorBar(row.interval, maxValue),
      ),
      createElement("td.number", {}, row.text),
      createElement("td.number.note", {}, row.note),
    );
  return createElement(
    total ? "table.chart.with-track" : "table.chart",
    {},
    createElement("tbody", {}, rows.map(createRow)),
  );
}

/** Click handler for a table row: follows the row's first link. */
function followRowLink(event) {
  if (!event.target.closest("a")) event.currentTarget.querySelector("a").click();
}

const toTrackPercent = (value, maxValue) => formatPercent(Math.min(1, divideOrNull(value, maxValue) ?? 0), 2);

/** Creates a stacked bar. `segments` are [value, color] pairs, and `maxValue` is the value at full width. */
function createBar(segments, maxValue) {
  const createSegment = ([value, color]) =>
    createElement("i", {
      style: { width: toTrackPercent(value, maxValue), "background-color": color ?? "var(--bar)" },
    });
  return createElement("div.bar", {}, segments.filter(([value]) => value > 0).map(createSegment));
}

function createErrorBar(interval, maxValue) {
  const [x1, x2] = interval.map((end) => toTrackPercent(end, maxValue));
  const caps = [x1, x2].map((x) => createElement("line", { x1: x, x2: x, y1: "30%", y2: "70%" }));
  return createElement(
    "svg.error-bar",
    { "aria-hidden": "true" },
    createElement("line", { x1, x2, y1: "50%", y2: "50%" }),
    caps,
  );
}
