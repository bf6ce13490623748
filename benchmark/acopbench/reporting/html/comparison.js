// Entry point of the report that compares two systems. It opens on the region with the largest edit difference.

const formatSignedCount = (value) => (value > 0 ? `+${formatCount(value)}` : formatCount(value));
const createSignedFormatter = (format) => (value) => (value > 0 ? `+${format(value)}` : format(value));
const createSystemLabels = () =>
  DATA.names.map((name, system) => createElement("span.key", {}, createSystemBadge(system), name));

function createComparisonCard(metric, variant) {
  const {
    values,
    test: { difference, interval, p_value: pValue },
    verdict,
    method,
  } = getForVariant(metric.tests, variant);
  if (hasTooLittleText(metric, variant)) return createCard(metric, DATA.too_little_text_messages.value);
  const [format, formatSigned] = [getFormatter(metric), createSignedFormatter(getFormatter(metric))];
  const valueLabels = values.map((value, system) =>
    createElement("span.key", {}, createSystemBadge(system), format(value)),
  );
  const node = createCard(metric, valueLabels, null);
  const testText =
    interval && `, 95% interval ${formatInterval(interval, formatSigned)}, p = ${Number(pValue.toPrecision(3))}`;
  node.lastChild.before(
    createElement("p.verdict", {}, verdict),
    createElement("p.interval", {}, `A − B = ${formatSigned(difference)}`, testText),
    createElement("p.note", {}, method),
  );
  return node;
}

function createDifferencesPanel() {
  const rows = DATA.regions.map((region) => ({
    label: createDescribedLabel(
      region.page_name,
      `${region.box_ids[0]}${region.box_ids.length > 1 ? ` and ${region.box_ids.length - 1} more` : ""}`,
    ),
    link: buildPageLink(region.page_name, { region: region.box_ids[0], variant: DATA.variant }),
    value: Math.abs(region.edit_difference),
    color: `var(--system-${region.edit_difference < 0 ? 0 : 1})`,
    text: `${region.edit_difference < 0 ? "A" : "B"} −${formatCount(Math.abs(region.edit_difference))}`,
    note: `A ${formatPercent(region.cer_a)}, B ${formatPercent(region.cer_b)}`,
  }));
  const note = `The system with fewer edits, and by how many. ${DATA.variants[DATA.variant]}.`;
  return rows.length > 0 && createPanel("Regions that differ most", note, createBarChart(rows));
}

function createComparisonColumns(variant) {
  const pageIndexes = new Map(DATA.pages.map((page, index) => [page, index]));
  return DATA.metrics.flatMap((metric, index) => {
    const getCounts = (page, system) => getForVariant(metric.tests, variant).pages[pageIndexes.get(page)][system];
    const isScored = !hasTooLittleText(metric, variant);
    const createValueGetter = (system) => (page) => (isScored ? divideOrNull(...getCounts(page, system)) : null);
    const style = index ? "number.wide" : "number";
    const columns = SYSTEM_LETTERS.map((letter, system) =>
      createNumberColumn(`${metric.title}, ${letter}`, createValueGetter(system), getFormatter(metric, variant), {
        style,
      }),
    );
    const subtractEdits = (page) => (isScored ? getCounts(page, 0)[0] - getCounts(page, 1)[0] : null);
    const subtractScores = (page) =>
      getCounts(page, 0)[1] && getCounts(page, 1)[1] ? createValueGetter(0)(page) - createValueGetter(1)(page) : null;
    const [getDifference, title, format] = metric.is_error_rate
      ? [subtractEdits, "Edits, A − B", formatSignedCount]
      : [subtractScores, "A − B", createSignedFormatter(getFormatter(metric))];
    const getAbsoluteDifference = (page) => Math.abs(getDifference(page));
    return [
      ...columns,
      !index && {
        ...createNumberColumn(title, getDifference, format),
        getValue: getAbsoluteDifference,
        isDefaultSort: true,
      },
    ];
  });
}

/** Returns the link to the region with the largest difference, or to the page if there are no regions. */
function getInitialLink() {
  const [region] = DATA.regions;
  if (region) return buildPageLink(region.page_name, { region: region.box_ids[0] });
  const { getValue } = createComparisonColumns(getCurrentVariant()).find((column) => column.isDefaultSort);
  return buildPageLink(DATA.pages.reduce((best, page) => (getValue(page) > getValue(best) ? page : best)).page_name);
}

const reportTitle = DATA.names.join(" against ");
if (!location.hash) history.replaceState(null, "", getInitialLink());
startReport({
  pages: DATA.pages,
  title: reportTitle,
  get subtitle() {
    return createElement("span.systems", {}, createSystemLabels());
  },
  header: createElement(
    "header",
    {},
    createElement("p.brand", {}, "acopbench comparison"),
    createElement("h1.systems", { tabindex: -1 }, createSystemLabels()),
    createElement("p.note", {}, `on ${DATA.dataset} · ${formatQuantity(DATA.pages.length, "page")}`),
    DATA.notices.map((notice) => createElement("p.notice", {}, notice)),
  ),
  footer: createElement("footer.note", {}, createElement("code", {}, DATA.signature)),
  createOverview: (variant) => ({
    nodes: [
      createTooLittleTextNotice(variant),
      createElement(
        "section.cards.compared",
        {},
        DATA.metrics.map((metric) => createComparisonCard(metric, variant)),
      ),
      !DATA.too_little_text.includes(variant) && createDifferencesPanel(),
    ],
    table: createPageTable(
      DATA.pages,
      createComparisonColumns(variant),
      "The largest difference first. Open a page to see both readings.",
    ),
  }),
});
