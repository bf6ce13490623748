// The sortable page table. It renders ROW_BATCH_SIZE rows at a time, so that a large run opens as fast as a small one.

const ROW_BATCH_SIZE = 100;
const SEARCH_DEBOUNCE_MS = 250;
const NAME_COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * A column has `title`, `getValue` (the sort key), `renderCell` and `defaultDirection`, which sorts the worst first.
 */
function createNumberColumn(title, getValue, format, overrides) {
  return {
    title,
    getValue,
    renderCell: (page) => format(getValue(page)),
    defaultDirection: -1,
    style: "number",
    ...overrides,
  };
}

/** Creates a stacked-bar column of a page's edit kinds, and one column per kind. `kinds` are [name, title, color]. */
function createBreakdownColumns(pages, kinds, getShare) {
  const maxValue = pages.reduce((max, page) => Math.max(max, sum(kinds.map(([kind]) => getShare(page, kind)))), 0);
  const getSegments = (page) => kinds.map(([kind, , color]) => [getShare(page, kind), color]);
  return [
    { title: "Edits", renderCell: (page) => createBar(getSegments(page), Math.min(1, maxValue)), style: "track" },
    ...kinds.map(([kind, title, color]) =>
      createNumberColumn(title, (page) => getShare(page, kind), formatPercent, { color, style: "number.wide" }),
    ),
  ];
}

function createNameColumns(pages) {
  const renderName = (page) => [
    createElement("a", { href: buildPageLink(page.page_name) }, page.page_name),
    page.missing && createElement("span.tag", {}, "no prediction"),
  ];
  const sourceColumn = createNumberColumn(
    "Source",
    (page) => page.source,
    (value) => value ?? DASH,
    { defaultDirection: 1, style: "name.wide" },
  );
  const hasSources = pages.some((page) => page.source && page.source !== page.page_name);
  return [
    { title: "Page", getValue: (page) => page.page_name, renderCell: renderName, defaultDirection: 1, style: "name" },
    hasSources && sourceColumn,
  ];
}

/**
 * Returns the table's `node`, and functions that list page names in the current order. The URL holds the search text
 * and the sort order. The default sort column is the last one with `isDefaultSort`.
 */
function createPageTable(pages, metricColumns, note) {
  const columns = [...createNameColumns(pages), ...metricColumns].filter(Boolean);
  const { find = "", sort, order } = getUrlState();
  const requestedColumn = columns.find(({ title, getValue }) => getValue && title === sort);
  let column = requestedColumn ?? columns.findLast(({ isDefaultSort }) => isDefaultSort) ?? columns[0];
  let direction = requestedColumn && order ? (order === "up" ? 1 : -1) : column.defaultDirection;
  let [matchingPages, debounceTimer] = [[], null];

  function comparePages(a, b) {
    const [x, y] = [column.getValue(a), column.getValue(b)];
    if (x == null || y == null) return (x == null) - (y == null);
    return direction * (typeof x === "string" ? NAME_COLLATOR.compare(x, y) : x - y);
  }
  function sortByColumn(selected) {
    direction = selected === column ? -direction : selected.defaultDirection;
    column = selected;
    updateUrlState({ sort: column.title, order: direction > 0 ? "up" : "down" });
    renderRows();
  }
  const getAllNames = () => pages.toSorted(comparePages).map((page) => page.page_name);
  function renderRows() {
    const query = searchInput.value.trim().toLowerCase();
    const matchesQuery = (page) => `${page.page_name}\n${page.source ?? ""}`.toLowerCase().includes(query);
    matchingPages = pages.filter(matchesQuery).sort(comparePages);
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[columns.indexOf(column)].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    setChildren(body);
    table.hidden = !matchingPages.length;
    showMore();
  }
  function showMore() {
    body.append(...matchingPages.slice(body.rows.length, body.rows.length + ROW_BATCH_SIZE).map(createRow));
    moreButton.hidden = body.rows.length === matchingPages.length;
    setChildren(
      status,
      matchingPages.length
        ? `${formatCount(body.rows.length)} of ${formatQuantity(matchingPages.length, "page")}`
        : "No page has that in its name.",
    );
  }
  function searchText() {
    const text = searchInput.value.trim();
    setChildren(
      textResults,
      text && [
        createElement("h3", {}, "In the text"),
        createExampleList(TEXT_EXAMPLES, text, getCurrentVariant(), getAllNames(), 12),
      ],
    );
  }
  function handleInput() {
    updateUrlState({ find: searchInput.value });
    renderRows();
    setChildren(textResults);
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(searchText, SEARCH_DEBOUNCE_MS);
  }
  function createRow(page) {
    const cells = columns.map(({ renderCell, style }) => createElement(`td.${style}`, {}, renderCell(page)));
    return createElement("tr.linked", { onclick: followRowLink }, cells);
  }
  function createHeaderCell(headerColumn) {
    const sortButton = createElement(
      "button",
      { onclick: () => sortByColumn(headerColumn) },
      headerColumn.color && createSwatch(headerColumn.color),
      headerColumn.title,
    );
    return createElement(
      `th.${headerColumn.style}`,
      { scope: "col" },
      headerColumn.getValue ? sortButton : headerColumn.title,
    );
  }

  const label = "Find a page or a text";
  const searchInput = createElement("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: find,
    oninput: handleInput,
  });
  const [headers, body, status] = [
    columns.map(createHeaderCell),
    createElement("tbody"),
    createElement("span.note", { "aria-live": "polite" }),
  ];
  const [moreButton, textResults] = [
    createElement("button", { onclick: showMore }, "Show more"),
    createElement("div.in-text"),
  ];
  const title = createElement("div", {}, createElement("h2", {}, "Pages"), createElement("p.note", {}, note));
  const table = createElement("table.pages", {}, createElement("thead", {}, createElement("tr", {}, headers)), body);
  renderRows();
  searchText();
  const parts = [
    createElement("div.tools", {}, title, searchInput),
    createElement("div.scroller", {}, table),
    createElement("div.tools", {}, status, moreButton),
    textResults,
  ];
  return {
    node: createElement("section.panel.pages-panel", {}, parts),
    getVisibleNames: () => matchingPages.map((page) => page.page_name),
    getAllNames,
  };
}
