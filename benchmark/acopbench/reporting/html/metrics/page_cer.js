// Page CER's hooks for report.html.

const EDIT_KINDS = [
  ["missed", "Missed", "var(--series-strong)", "left out of the prediction"],
  ["extra", "Extra", "#c9405f", "not in the truth"],
  ["misplaced", "Misplaced", "var(--warning)", "read, but in the wrong place"],
  ["misread", "Misread", "var(--series-light)", "wrong characters"],
];

/** Converts each box to a region, with its slice of the page's truth, prediction and alignment gaps. */
function createBoxRegions({ truth, prediction, gaps, boxes }) {
  const [truthChars, predictionChars] = [Array.from(truth), Array.from(prediction)];
  let firstGapIndex = 0;
  return boxes.map(({ span: [start, end, predictionStart, predictionEnd], ...box }) => {
    const boxGaps = [];
    while (gaps[firstGapIndex]?.[1] < start) firstGapIndex++;
    for (let gapIndex = firstGapIndex; gaps[gapIndex]?.[0] <= end; gapIndex++) {
      const inTruth = gaps[gapIndex].slice(0, 2).map((offset) => clamp(offset, start, end) - start);
      const inPrediction = gaps[gapIndex]
        .slice(2)
        .map((offset) => clamp(offset, predictionStart, predictionEnd) - predictionStart);
      boxGaps.push([...inTruth, ...inPrediction]);
    }
    const texts = {
      truth: truthChars.slice(start, end).join(""),
      prediction: predictionChars.slice(predictionStart, predictionEnd).join(""),
    };
    return { gaps: boxGaps, predictionStart, ...box, ...texts };
  });
}

/** Returns the predicted text before, between and after the boxes, excluding `exemptSpans`. */
function getTextBetweenBoxes({ prediction, boxes }, exemptSpans = []) {
  const chars = Array.from(prediction);
  for (const [start, end] of exemptSpans) chars.fill("", start, end);
  const boundaries = [0, ...boxes.flatMap(({ span }) => span.slice(2)), chars.length];
  const passages = [];
  for (let index = 0; index < boundaries.length; index += 2)
    passages.push(chars.slice(boundaries[index], boundaries[index + 1]).join(""));
  return passages.map((passage) => passage.trim()).filter((passage) => passage.length > 1);
}

function findEditKindExamples(page, kind, variant) {
  if (kind !== "extra") {
    const examples = findRegionExamples(page, variant, ({ split }) => split[kind]);
    return examples.sort((a, b) => b.region.split[kind] - a.region.split[kind]);
  }
  const exemptSpans = page.page_cer.exempt?.[variant] ?? [];
  const isPenalized = ({ region, steps }) => {
    const offset = region.predictionStart + steps[steps.length >> 1].predictionIndex;
    return !exemptSpans.some(([start, end]) => start <= offset && offset < end);
  };
  const boxes = page.page_cer.boxes.filter((box) => box.variants.includes(variant));
  const textsBetweenBoxes = getTextBetweenBoxes({ ...page.page_cer, boxes }, exemptSpans).sort(
    (a, b) => b.length - a.length,
  );
  // `findStepExamples` skips regions with no edits, and a box's `edits` excludes the extra text inside it.
  const regions = page.regions.map((region) => (region.edits ? region : { ...region, edits: region.gaps.length }));
  const examplesInBoxes = findStepExamples(
    { ...page, regions },
    variant,
    (step) => !step.truth && step.gapLength >= DATA.long_gap,
  );
  return [...textsBetweenBoxes.map((text) => ({ row: { text } })), ...examplesInBoxes.filter(isPenalized)];
}

function createLoopingPanel(names) {
  const createLinks = (visibleNames) =>
    createElement(
      "ul.names",
      {},
      visibleNames.map((name) =>
        createElement("li", {}, createElement("a", { href: buildPageLink(name, { metric: "page_cer" }) }, name)),
      ),
    );
  const note = `On ${formatQuantity(names.length, "page")}, the engine repeats what it has already written.`;
  return (
    names.length > 0 &&
    createPanel("Pages that loop", note, createExpandableList(names, COLLAPSED_NAME_COUNT, createLinks))
  );
}

METRIC_HOOKS.page_cer = {
  getRegions: (page) => page.page_cer && createBoxRegions(page.page_cer),
  createCards: ({ page_cer_summary: { wer } }, variant, isPrimary) => isPrimary && createWerCard(wer),
  createPanels({ page_cer_summary: { variants, looping_pages: loopingPages } }, variant) {
    const totals = variants[variant];
    const rows = EDIT_KINDS.map(([kind, title, color, description]) => ({
      label: createDescribedLabel(title, description),
      color,
      ...createShareFields(totals[kind], totals.edits, buildExamplesLink("page_edits", kind)),
    }));
    const note = `The kinds of all ${formatQuantity(totals.edits, "edit")}.`;
    return [
      createPanel("Page CER's edits", note, createBarChart(rows, totals.edits)),
      createLoopingPanel(loopingPages),
      createCharacterPanels(DATA.details.page_cer, variant),
    ];
  },
  createColumns({ pages }, variant, isPrimary) {
    const getShare = (page, kind) => divideOrNull(page.page_cer_split[kind], page.page_cer.unfiltered[1]);
    const loopsColumn = createNumberColumn(
      "Loops",
      (page) => Number(page.loops),
      (value) => value > 0 && createElement("span.tag", {}, "loops"),
    );
    const breakdownColumns =
      isPrimary && variant === "unfiltered" ? createBreakdownColumns(pages, EDIT_KINDS, getShare) : [];
    return [...breakdownColumns, pages.some((page) => page.loops) && loopsColumn];
  },
  examples: {
    page_edits: {
      metric: "page_cer",
      getTitle: (kind) => `${EDIT_KINDS.find(([name]) => name === kind)?.[1] ?? kind} text, by page CER`,
      findExamples: findEditKindExamples,
    },
  },
  getPageNotices: ({ page_cer: pageCer }) => pageCer?.loops && ["The engine repeats itself on this page."],
  createPageSection({ page_cer: pageCer }) {
    const passages = pageCer ? getTextBetweenBoxes(pageCer) : [];
    const title = `${formatQuantity(passages.length, "passage")} between the boxes, which unfiltered page CER charges for`;
    const list = createElement(
      "ul.diff",
      { lang: "" },
      passages.map((passage) => createElement("li", {}, passage)),
    );
    return (
      passages.length > 0 &&
      createElement("details.page-section", { open: pageCer.loops && "" }, createElement("summary", {}, title), list)
    );
  },
};
