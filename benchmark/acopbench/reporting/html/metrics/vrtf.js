// VRTF's hooks for report.html.

const INK_COLORS = { missed: "#a00d14", spurious: "#2f7bf5", unread: "#ff45dc" };

const FONT_MISMATCH_NOTE =
  "Ink missed inside a block is mostly the misfit of one font to the page's, and is there for a perfect reading too. " +
  "Lost text shows as unread ink, which lies in no block.";

/** Creates a chart of the missed and spurious pixels in `gap`, by block type. */
function createGapChart(gap = {}) {
  const rows = ["missed", "spurious"].flatMap((errorType) =>
    Object.entries(gap[errorType] ?? {})
      .filter(([, pixels]) => pixels > 0)
      .sort((a, b) => b[1] - a[1])
      .map(([kind, pixels]) => ({
        label: kind === "outside" ? "missed outside every block" : `${errorType} in ${kind} blocks`,
        value: pixels,
        color: kind === "outside" ? INK_COLORS.unread : INK_COLORS[errorType],
        note: `${formatCount(pixels)} px`,
      })),
  );
  const total = sum(rows.map((row) => row.value));
  if (!total) return createElement("p.note", {}, "No ink was missed, and none is spurious.");
  return createBarChart(
    rows.map((row) => ({ ...row, text: formatPercent(row.value / total) })),
    total,
  );
}

function describeRenderErrors(vrtf) {
  const renderErrors = [
    vrtf.clipped_blocks && `${formatQuantity(vrtf.clipped_blocks, "block")} clipped`,
    vrtf.failed_blocks && `${formatQuantity(vrtf.failed_blocks, "block")} failed`,
    vrtf.glyphless_characters && `${formatQuantity(vrtf.glyphless_characters, "character")} with no glyph`,
  ].filter(Boolean);
  return renderErrors.length > 0 && `In drawing the prediction: ${renderErrors.join(", ")}.`;
}

const formatSignedScore = (value) => `${value < 0 ? "" : "+"}${formatScore(value)}`;
const describeAblation = ({ steps, vrtf, inflation }) =>
  `Source-aware ablation (${[steps].flat().join(", ")}): ${formatScore(vrtf)}, an inflation of ${formatSignedScore(inflation)}. ` +
  "It looks at the scan, so it is not a score to report.";

function createGapPanel(vrtfSummary) {
  const note = `Missed and spurious ink, by block type. Precision ${formatScore(vrtfSummary.precision)}, recall ${formatScore(vrtfSummary.recall)}.`;
  const flagNotice = createPageListNotice(
    vrtfSummary.text_flagged_pages,
    "with unreliable VRTF (not writing, or clipped text)",
  );
  const notes = [FONT_MISMATCH_NOTE, describeRenderErrors(vrtfSummary)].map((text) =>
    createElement("p.note", {}, text),
  );
  return createPanel("The VRTF gap", note, flagNotice, createGapChart(vrtfSummary.gap), notes);
}

function createAblationPanel({ vrtf, ablation }) {
  const chart = createBarChart(
    [
      { label: "Honest VRTF", value: vrtf, text: formatScore(vrtf) },
      { label: "Source-aware", value: ablation.vrtf, color: "var(--warning)", text: formatScore(ablation.vrtf) },
    ],
    1,
  );
  const notice = createElement("p.notice", {}, describeAblation(ablation));
  return createPanel("Source-aware ablation", "What looking at the scan would add.", chart, notice);
}

const createBlockErrorItem = ({ fault: error, type, bbox, text }) =>
  createElement("li", {}, `${type} at ${bbox.join(", ")}, ${error}: ${text}`);

function createVrtfSection(vrtf) {
  const renderErrors = describeRenderErrors(vrtf);
  return createElement(
    "section.page-section",
    {},
    createElement("h3", {}, "The VRTF gap on this page"),
    createElement("p.note", {}, `Precision ${formatScore(vrtf.precision)}, recall ${formatScore(vrtf.recall)}.`),
    createGapChart(vrtf.gap),
    createElement("p.note", {}, FONT_MISMATCH_NOTE),
    renderErrors && createElement("p.note", {}, renderErrors),
    createElement("ul.note", {}, (vrtf.faulty_blocks ?? []).map(createBlockErrorItem)),
    vrtf.ablation && createElement("p.notice", {}, describeAblation(vrtf.ablation)),
  );
}

function createDeliveryCards({
  vrtf_summary: vrtfSummary,
  flagged_page_count: flaggedCount,
  mean_confidence: confidence,
}) {
  const flaggedMetric = {
    title: "Pages to check",
    hint: "The table of pages gives the reasons.",
    lower_is_better: true,
  };
  const unreadInkMetric = {
    title: "Unread ink",
    hint: "The share of the ink that lies in no block.",
    lower_is_better: true,
  };
  const confidenceMetric = { title: "Confidence", hint: "The mean of what the engine says of its own words." };
  return [
    createCard(flaggedMetric, formatCount(flaggedCount)),
    createCard(unreadInkMetric, formatPercent(vrtfSummary.unread_ink_rate)),
    confidence != null && createCard(confidenceMetric, formatPercent(confidence)),
  ];
}

function createBatchesPanel(batches = []) {
  const rows = batches.map(({ source, page_count: pageCount, flagged_page_count: flaggedCount, vrtf }) => ({
    label: source ?? DASH,
    value: flaggedCount / pageCount,
    color: "var(--warning)",
    text: `${formatCount(flaggedCount)} of ${formatCount(pageCount)}`,
    note: `VRTF ${formatScore(vrtf)}`,
  }));
  rows.sort((a, b) => b.value - a.value);
  return (
    rows.length > 0 && createPanel("Batches", "The pages to check in each. Worst first.", createExpandableChart(rows))
  );
}

function createDeliveryColumns() {
  const renderReasons = (page) =>
    page.check.map((reason) => createElement("span.tag", { title: reason }, reason.split(":")[0]));
  return [
    createNumberColumn("Unread ink", (page) => page.unread_ink_rate, formatPercent, { isDefaultSort: true }),
    {
      title: "Reasons to check",
      getValue: (page) => page.check.join(),
      renderCell: renderReasons,
      defaultDirection: -1,
      style: "name.reasons",
    },
  ];
}

METRIC_HOOKS.vrtf = {
  createCards: (summary, variant, isPrimary) => isPrimary && createDeliveryCards(summary),
  createPanels: ({ vrtf_summary: vrtfSummary, batches }) => [
    createBatchesPanel(batches),
    createGapPanel(vrtfSummary),
    vrtfSummary.ablation && createAblationPanel(vrtfSummary),
  ],
  createColumns: (summary, variant, isPrimary) => (isPrimary ? createDeliveryColumns() : []),
  getPageStats: ({ vrtf }) => [
    vrtf?.truth_vrtf != null && [
      "The truth's VRTF",
      formatScore(vrtf.truth_vrtf),
      "What a perfect reading would score.",
    ],
    vrtf && ["Unread ink", formatPercent(vrtf.unread_ink_rate), "The share of the ink that lies in no block."],
  ],
  getPageNotices: ({ vrtf }) => vrtf?.check ?? vrtf?.text_flags,
  createPageSection: ({ vrtf }) => vrtf && createVrtfSection(vrtf),
};
