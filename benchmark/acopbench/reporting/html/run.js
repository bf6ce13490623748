// Entry point of the report for one run.

const { summary } = DATA;
/** Calls a hook in METRIC_HOOKS. Returns [] if the hook is undefined or `variant` has too little text. */
const callMetricHook = (metric, hookName, variant, isPrimary) =>
  hasTooLittleText(metric, variant) ? [] : (METRIC_HOOKS[metric.name]?.[hookName]?.(summary, variant, isPrimary) ?? []);

function createHeader() {
  const { name, split, revision } = summary.dataset;
  const facts = [
    summary.name && `on ${name}`,
    formatQuantity(summary.page_count, "page"),
    split && `split ${split}`,
    revision?.slice(0, 12),
  ];
  const missingDescription = summary.partial
    ? "left out, so this result is partial"
    : "with no prediction, scored as empty";
  return createElement(
    "header",
    {},
    createElement("p.brand", {}, "acopbench report"),
    createElement(
      "div.title",
      {},
      createElement("h1", { tabindex: -1 }, summary.name ?? name),
      createElement("p.note", {}, facts.filter(Boolean).join(" · ")),
    ),
    createPageListNotice(summary.missing_pages, missingDescription),
    createPageListNotice(summary.regrouped_pages, "with rows that end inside lines, which were joined"),
    createPageListNotice(summary.unreadable_predictions, "with an unreadable prediction, scored as empty"),
    ...(summary.run_warnings ?? []).map((warning) => createPageListNotice(warning.pages, warning.description)),
    summary.not_scored && createElement("p.note", {}, summary.not_scored),
    createPageListNotice(summary.unreadable_pages, "with an unreadable scan, not scored"),
  );
}

function createFooter() {
  return createElement(
    "footer.note",
    {},
    createElement("p", {}, DATA.method),
    createElement(
      "p",
      {},
      `Made by acopbench ${summary.acopbench_version}. Results are comparable when this signature is equal:`,
    ),
    createElement("code", {}, summary.signature),
  );
}

function createHeadlineCards(variant) {
  const cards = DATA.metrics.map((metric, index) => {
    const { value, interval } = getForVariant(metric.scores, variant);
    const format = getFormatter(metric, variant);
    return [
      createCard(
        metric,
        format(value),
        formatInterval(interval, format),
        index ? "" : ".lead",
        getForVariant(metric.units, variant),
      ),
      callMetricHook(metric, "createCards", variant, !index),
    ];
  });
  return createElement("section.cards", { "aria-label": "Headline figures" }, cards);
}

function createMetricColumns(variant) {
  return DATA.metrics.flatMap((metric, metricIndex) => {
    const values = new Map(
      getForVariant(metric.pages, variant).map((getValue, index) => [summary.pages[index], getValue]),
    );
    const value = (page) => (hasTooLittleText(metric, variant) ? null : values.get(page));
    const defaultDirection = metric.lower_is_better ? -1 : 1;
    return [
      createNumberColumn(metric.title, value, getFormatter(metric, variant), {
        defaultDirection,
        isDefaultSort: !metricIndex,
      }),
      ...callMetricHook(metric, "createColumns", variant, !metricIndex),
    ];
  });
}

const subtitle = [summary.name, summary.dataset.name].filter(Boolean).join(" on ");
startReport({
  pages: summary.pages,
  title: subtitle,
  subtitle,
  header: createHeader(),
  footer: createFooter(),
  createOverview: (variant) => ({
    nodes: [
      createTooLittleTextNotice(variant),
      createHeadlineCards(variant),
      createElement(
        "div.panels",
        {},
        DATA.metrics.map((metric) => callMetricHook(metric, "createPanels", variant)),
      ),
    ],
    table: createPageTable(summary.pages, createMetricColumns(variant), "Open a page to see its errors on the scan."),
  }),
});
