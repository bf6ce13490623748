// The view of one page for one or two systems: the scan, the selected region's diff, and the metrics' sections.

const NAVIGATION_KEYS = { n: 1, p: -1 };

/**
 * `pages` has one page per system. `onSelect(regionId)` is called when the user selects a region. The returned `render`
 * takes `variant`, `region` (a box id), and optionally `diff` (a layout) and `at` (a step index).
 */
function createPageView(pages, onSelect) {
  const scanPage = pages.find((page) => page.scan) ?? pages[0];
  const scan = createScanView(pages, handleSelection);
  const detail = createRegionDetail(scanPage, handleSelection, scan.highlightArea);
  const [stats, notice] = [createElement("dl.page-figures"), createElement("div", { role: "status" })];
  let [variant, groups, selectedGroup] = [null, [], null];

  function selectGroup(group, stepIndex, layout) {
    selectedGroup = group;
    scan.showSelection(group);
    if (group) detail.showSelection(group, stepIndex, layout);
  }
  function handleSelection(group) {
    setChildren(notice);
    selectGroup(group);
    scrollIntoViewIfNeeded(detail.node);
    onSelect(group.ids[0]);
  }
  function render(state) {
    if (state.variant !== variant) {
      variant = state.variant;
      groups = buildGroups(pages, variant);
      setChildren(stats, createPageStats(pages, variant));
      for (const component of [scan, detail]) component.setGroups(groups);
    }
    const requestedGroup = groups.find((group) => group.ids.includes(state.region));
    const missingMessage = describeMissingRegion(pages[0], groups, state.region, requestedGroup);
    setChildren(notice, missingMessage && createElement("p.notice", {}, missingMessage));
    selectGroup(requestedGroup ?? getDefaultGroup(groups), requestedGroup ? state.at : undefined, state.diff);
    if (requestedGroup && state.at != null) detail.node.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }
  function handleKeyDown(event) {
    const isTyping = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
    if (!isTyping && event.key.toLowerCase() in NAVIGATION_KEYS)
      detail.moveSelection(NAVIGATION_KEYS[event.key.toLowerCase()]);
  }

  const sections = pages.length === 1 && [
    createStrayRowList(pages[0]),
    Object.values(METRIC_HOOKS).map((hooks) => hooks.createPageSection?.(pages[0])),
  ];
  const sidePanel = createElement("div.page-side", {}, createPageNotices(pages), notice, detail.node, sections);
  const hasScanView = scanPage.scan || scanPage.regions?.some((region) => region.boxes.length);
  const node = createElement(
    hasScanView ? "div.page-view" : "div.page-view.text-only",
    {},
    stats,
    hasScanView && scan.node,
    sidePanel,
  );
  return { node, render, handleKeyDown, getRegionId: () => selectedGroup?.ids[0] };
}

/** Scrolls to the top of `node`, unless it is already visible with at least 320 px below it. */
function scrollIntoViewIfNeeded(node) {
  const { top } = node.getBoundingClientRect();
  const scrollMargin = parseFloat(getComputedStyle(node).scrollMarginTop);
  if (top < scrollMargin || top > innerHeight - 320) node.scrollIntoView({ block: "start" });
}

function describeMissingRegion(page, groups, id, requestedGroup) {
  const unfiltered = getVariantRegions(page, "unfiltered");
  if (!groups.length && !page.has_truth) return "Nothing was read on this page.";
  if (!groups.length)
    return unfiltered.length ? "The filter leaves out every box of this page." : "This page has no transcribed boxes.";
  if (id == null || requestedGroup) return null;
  const exists = unfiltered.some((region) => region.ids.includes(id));
  return exists ? `The filter leaves out the region ${id}.` : `This page has no region ${id}.`;
}

function createPageStats(pages, variant) {
  const formatValue = (page, metric) =>
    getFormatter(metric, variant)(page.figures[metric.name] && getForVariant(page.figures[metric.name], variant));
  const stats = DATA.metrics
    .filter((metric) => pages.some((page) => page.figures[metric.name]))
    .map((metric) => [
      metric.title,
      pages.map((page, system) =>
        createElement("span.key", {}, pages.length > 1 && createSystemBadge(system), formatValue(page, metric)),
      ),
      metric.hint,
    ]);
  const extraStats =
    pages.length > 1
      ? []
      : Object.values(METRIC_HOOKS).flatMap((hooks) => hooks.getPageStats?.(pages[0], variant) ?? []);
  const createStat = ([name, value, title]) =>
    createElement("div", { title }, createElement("dt", {}, name), createElement("dd", {}, value));
  return [...stats, ...extraStats].filter(Boolean).map(createStat);
}

function createPageNotices(pages) {
  return pages.map((page, system) => {
    const notices = Object.values(METRIC_HOOKS).flatMap((hooks) => hooks.getPageNotices?.(page) || []);
    return notices.map((notice) =>
      createElement("p.notice", {}, pages.length > 1 && [createSystemBadge(system), " "], notice),
    );
  });
}

function createStrayRowList(page) {
  const rows = getStrayRows(page);
  const title = createElement(
    "summary",
    {},
    `${formatQuantity(rows.length, "stray row")}: region CER does not score words outside every box`,
  );
  const list = createElement(
    "ul.diff",
    { lang: "" },
    rows.map((row) => createElement("li", {}, row.text)),
  );
  return rows.length > 0 && createElement("details.page-section", {}, title, list);
}

/**
 * Creates a <select> from [value, title] pairs, or returns false for fewer than two. It is more compact than a toggle
 * group.
 */
function createSelect(label, choices, selected, onSelect) {
  const options = choices.map(([value, title]) =>
    createElement("option", { value, selected: value === selected && "" }, title),
  );
  return (
    choices.length > 1 &&
    createElement("select", { "aria-label": label, onchange: (event) => onSelect(event.target.value) }, options)
  );
}

const createVariantSelect = (selected, onSelect) =>
  createSelect("Filter", Object.entries(DATA.variants), selected, onSelect);
