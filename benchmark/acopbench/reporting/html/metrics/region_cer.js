// Region CER's hooks for report.html.

const CAUSES = [
  ["missed", "Missed text", "var(--series-strong)", "left out of the prediction"],
  ["layout", "Layout", "var(--warning)", "merged regions and split lines"],
  ["recognition", "Recognition", "var(--series-light)", "misread characters"],
];
const ROW_STATUSES = [
  ["exactly_one_box", "In one box", "Regions whose rows all lie in their one box"],
  ["multiple_boxes", "Merging boxes", "Rows that merge boxes"],
  ["split_line", "Part of a split line", "Rows that are part of a split line"],
  ["no_box", "Stray", "Rows with words outside every box"],
];
const NO_LABEL = "(no label)";
const MAX_BARS = 200;

const lookUpTitle = (table, name, columnIndex) => table.find(([rowName]) => rowName === name)?.[columnIndex] ?? name;

/** Creates a list item that links to the page with the most edits for `cause`. */
function createWorstPageItem(pages, [cause, title]) {
  const page = pages.reduce((worst, other) => (other.error_split[cause] > worst.error_split[cause] ? other : worst));
  const edits = page.error_split[cause];
  const link = createElement("a", { href: buildPageLink(page.page_name) }, page.page_name);
  return (
    edits > 0 && createElement("li", {}, `${title} is worst on `, link, `, with ${formatQuantity(edits, "edit")}.`)
  );
}

function createCausesPanel({ diagnostics: { error_split: split }, pages }) {
  const total = sum(Object.values(split));
  const rows = CAUSES.map(([cause, title, color, description]) => ({
    label: createDescribedLabel(title, description),
    color,
    ...createShareFields(split[cause], total, buildExamplesLink("cause", cause, "unfiltered")),
  }));
  const worstPageList = createElement(
    "ul.worst-pages.note",
    {},
    CAUSES.map((cause) => createWorstPageItem(pages, cause)),
  );
  return createPanel(
    "Why it fails",
    `The causes of all ${formatQuantity(total, "edit")}, unfiltered.`,
    createBarChart(rows, total),
    worstPageList,
  );
}

function createBucketsPanel(totals) {
  const total = totals.ocr_region_count;
  const rows = Object.entries(DATA.buckets).map(([bucket, [label, color]]) => ({
    label,
    color,
    ...createShareFields(totals.ocr_region_cer_buckets[bucket].count, total, buildExamplesLink("bucket", bucket)),
  }));
  return createPanel(
    "Regions by CER",
    `How the ${formatQuantity(total, "region")} divide.`,
    createBarChart(rows, total),
  );
}

function createVariantsPanel({ variants }) {
  const metric = DATA.metrics.find(({ name }) => name === "region_cer");
  const rows = Object.entries(variants).map(([variant, totals]) => {
    const { value, interval } = metric.scores[variant];
    const note = formatInterval(interval, formatPercent) ?? formatQuantity(totals.ocr_region_count, "region");
    return { label: DATA.variants[variant], value, interval, text: getFormatter(metric, variant)(value), note };
  });
  return createPanel("CER by filter", "With 95% intervals.", createBarChart(rows));
}

function createRowsPanel(totals, { stray_characters: strayCount }) {
  const rows = ROW_STATUSES.map(([status, label]) => ({
    label,
    ...createShareFields(
      totals[`${status}_rows`] ?? totals[status],
      totals.total_rows,
      buildExamplesLink("rows", status, "unfiltered"),
    ),
  }));
  const strayNote = strayCount > 0 && ` ${formatQuantity(strayCount, "character")} lie in no box.`;
  const note = [`How ${formatQuantity(totals.total_rows, "row")} meet the truth's boxes.`, strayNote];
  return createPanel("Predicted rows", note, createBarChart(rows, totals.total_rows));
}

function createGroupsPanel(groups, field) {
  const rows = groups.slice(0, MAX_BARS).map((group) => ({
    label: group[field] ?? DASH,
    link: buildExamplesLink(field, group[field], "unfiltered"),
    value: divideOrNull(group.edits, group.chars),
    text: formatPercent(divideOrNull(group.edits, group.chars)),
    note: formatQuantity(group.chars, "char"),
  }));
  const note = groups.length > MAX_BARS ? `The worst ${MAX_BARS} of ${formatCount(groups.length)}` : "Worst first";
  return rows.length > 0 && createPanel(`CER by ${field}`, `${note}. Unfiltered.`, createExpandableChart(rows));
}

function findCauseExamples(page, cause, variant) {
  if (cause === "layout") return findRegionExamples(page, variant, (region) => region.regrouped);
  const predicate = cause === "missed" ? isMissed : (step) => !isMatch(step) && !isMissed(step);
  return findStepExamples(page, variant, predicate).sort((a, b) => b.steps.length - a.steps.length);
}

function findRowExamples(page, status, variant) {
  if (status === "exactly_one_box") return findRegionExamples(page, variant, (region) => region.clean);
  return page.rows.filter((row) => row.status === status).map((row) => ({ row }));
}

function createCleanBoxCard({ variants }, variant) {
  const shares = DATA.details.region_cer.clean_box_share;
  const clean = variants[variant].normal_single_box_region;
  const hint = `CER in only the ${formatPercent(shares[variant], 0)} of the text whose layout was read right.`;
  return createCard(
    { title: "Clean-box CER", hint, lower_is_better: true },
    formatPercent(clean.count ? clean.cer : null, 2),
  );
}

METRIC_HOOKS.region_cer = {
  getRegions: (page) => page.regions,
  createCards: (summary, variant) => [createCleanBoxCard(summary, variant), createWerCard(summary.diagnostics.wer)],
  createPanels(summary, variant) {
    const [totals, { diagnostics }] = [summary.variants[variant], summary];
    return [
      createCausesPanel(summary),
      createCharacterPanels(
        DATA.details.region_cer,
        variant,
        `Without look-alike folding, the unfiltered CER is ${formatPercent(diagnostics.cer_unfolded, 2)}.`,
      ),
      [
        createBucketsPanel(totals),
        createRowsPanel(totals, diagnostics),
        createGroupsPanel(diagnostics.cer_by_label, "label"),
      ],
      summary.pages.some((page) => page.source) && createGroupsPanel(diagnostics.cer_by_source, "source"),
      createVariantsPanel(summary),
    ];
  },
  createColumns({ pages }, variant) {
    const charactersColumn = createNumberColumn("Characters", (page) => page.chars[variant], formatCount, {
      style: "number.wide",
    });
    if (variant !== "unfiltered") return [charactersColumn];
    const getShare = (page, cause) => divideOrNull(page.error_split[cause], page.chars.unfiltered);
    return [...createBreakdownColumns(pages, CAUSES, getShare), charactersColumn];
  },
  examples: {
    cause: { getTitle: (cause) => lookUpTitle(CAUSES, cause, 1), findExamples: findCauseExamples },
    rows: { getTitle: (status) => lookUpTitle(ROW_STATUSES, status, 2), findExamples: findRowExamples },
    bucket: {
      getTitle: (bucket) => `Regions with a CER of ${DATA.buckets[bucket]?.[0] ?? bucket}`,
      findExamples: (page, bucket, variant) => findRegionExamples(page, variant, (region) => region.bucket === bucket),
    },
    label: {
      getTitle: (label) => `Regions labelled ${label}`,
      findExamples: (page, label, variant) =>
        findRegionExamples(page, variant, ({ labels }) =>
          labels.some((regionLabel) => (regionLabel ?? NO_LABEL) === label),
        ),
    },
    source: {
      getTitle: (source) => `Regions of ${source}`,
      filterPages(names, source) {
        const sourcePages = DATA.summary.pages.filter((page) => (page.source || page.page_name) === source);
        const sourcePageNames = new Set(sourcePages.map((page) => page.page_name));
        return names.filter((name) => sourcePageNames.has(name));
      },
      findExamples: (page, _, variant) => findRegionExamples(page, variant, () => true),
    },
  },
};
