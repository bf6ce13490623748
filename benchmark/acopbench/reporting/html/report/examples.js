// Example lists with crops. Pages are searched in order until there are enough examples to display.
//
// An example kind has `getTitle` and `findExamples`, which returns a page's examples. It may have `metric`, whose
// regions it searches, and `filterPages`, which restricts the page names to search. An example is a `region` with the
// `steps` to highlight, or a `row` with no region.

const PAGE_BATCH_SIZE = 6;
const CONTEXT_CHARACTERS = 9;
const MAX_CELL_CHARACTERS = 90;
const MAX_EXCERPT_WORDS = 12;

/** Finds the steps that satisfy `predicate`, in the alignment used to count confusions. A long gap is one example. */
function findStepExamples(page, variant, predicate) {
  return getVariantRegions(page, variant)
    .filter((region) => region.edits)
    .flatMap((scoredRegion) => {
      const region = applyRegrouping(scoredRegion);
      const isSameGap = (step, previous) => step.gapLength >= DATA.long_gap && step.gap === previous.gap;
      const runs = groupConsecutive(getSteps(region).filter(predicate), isSameGap);
      return runs.map((steps) => ({ region, steps, diff: region === scoredRegion ? null : "regrouped" }));
    });
}

/** Finds the regions that satisfy `predicate`, sorted by descending edit count. */
function findRegionExamples(page, variant, predicate) {
  const regions = getVariantRegions(page, variant).filter(predicate);
  return regions.sort((a, b) => b.edits - a.edits).map((region) => ({ region }));
}

const TEXT_EXAMPLES = {
  getTitle: (text) => `“${text}” in the truth or the prediction`,
  findExamples(page, text, variant) {
    const normalized = text.normalize("NFC").trim().replace(/\s+/g, " ");
    const folded = DATA.folds.reduce((result, [from, to]) => result.replaceAll(from, to), normalized);
    const pattern = RegExp(folded.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
    return getVariantRegions(page, variant).flatMap((region) => {
      const examplesByStart = new Map();
      for (const [sideText, side, indexField] of [
        [region.truth, "truth", "truthIndex"],
        [region.prediction, "prediction", "predictionIndex"],
      ]) {
        let start = 0;
        for (const match of folded && sideText ? sideText.matchAll(pattern) : []) {
          const steps = getSteps(region);
          while (steps[start][indexField] < match.index || !steps[start][side]) start++;
          let end = start;
          while (steps[end]?.[indexField] < match.index + match[0].length) end++;
          examplesByStart.set(start, { region, steps: steps.slice(start, end) });
        }
      }
      return [...examplesByStart.values()];
    });
  },
};

function getExampleKind(name) {
  const kinds = Object.assign(
    { text: TEXT_EXAMPLES },
    CHARACTER_EXAMPLES,
    ...Object.values(METRIC_HOOKS).map((hooks) => hooks.examples),
  );
  return Object.hasOwn(kinds, name) ? kinds[name] : undefined;
}

/** Returns the part of the passage around `steps`, truncated to fit a card. */
function createExcerpt(region, steps) {
  const containsFirstStep = (cell) => cell.steps.includes(steps[0]);
  const passage = getPassages(region).find(({ cells }) => cells.some(containsFirstStep));
  const { cells } = passage;
  const countSteps = (from, to) => sum(cells.slice(from, to).map((cell) => cell.steps.length));
  const firstIndex = cells.findIndex(containsFirstStep);
  const lastIndex = Math.max(
    firstIndex,
    cells.findLastIndex((cell) => cell.steps.includes(steps.at(-1))),
  );
  let [from, to] = [firstIndex, lastIndex + 1];
  while (from > 0 && countSteps(from, firstIndex) < CONTEXT_CHARACTERS && countSteps(from - 1, to) < 40) from--;
  while (to < cells.length && countSteps(from, to) < 24 && countSteps(from, to + 1) < 40) to++;
  const visibleCells = cells.slice(from, Math.min(to, from + MAX_EXCERPT_WORDS)).map((cell) => {
    const start = Math.max(0, cell.steps.indexOf(steps[0]) - MAX_CELL_CHARACTERS / 2);
    return { ...cell, steps: cell.steps.slice(start, start + MAX_CELL_CHARACTERS) };
  });
  const lineRect = passage.kind === "line" && getLineRect(visibleCells);
  if (lineRect) {
    // Text missed at either end of the line lies outside `lineRect`.
    const hasMissedText = (index) => from <= index && index < to && cells[index].steps.some(isMissed);
    if (hasMissedText(0)) lineRect[0] = passage.area[0];
    if (hasMissedText(cells.length - 1)) lineRect[2] = passage.area[2];
    return { kind: "line", cells: visibleCells, area: lineRect };
  }
  const area = getCellArea(region, { ...visibleCells[0], steps: visibleCells.flatMap((cell) => cell.steps) }, passage);
  const band = area && [...area.slice(0, 3), Math.min(area[3], area[1] + getWidth(area) / 3)];
  return { ...passage, cells: visibleCells, area: band, length: countSteps(0) };
}

/** Crops a row with enough margin to show the columns that it crosses, or the content around a stray row. */
function createRowCrop(page, box) {
  const margin = Math.max(1.5 * Math.min(getHeight(box), getWidth(box)), Math.max(...page.size) / 50);
  const area = expandRect(box, Math.max(margin / 2, 2 * margin + getHeight(box) - getWidth(box) / 2), margin);
  return createCrop(page, area, box);
}

function createExampleCard(page, { region, steps, row, diff }, metric) {
  const id = region ? region.ids[0] : row.region;
  const displayRegion = region ?? { prediction: row.text, boxes: [] };
  const allSteps = getSteps(displayRegion);
  const firstStep = steps?.[0] ?? allSteps.find((step) => !isMatch(step)) ?? allSteps[0];
  const passage = firstStep && createExcerpt(displayRegion, steps ?? (row ? allSteps : [firstStep]));
  const options = { page, region: displayRegion, highlightedSteps: steps && new Set(steps) };
  const at = steps && page.system == null ? allSteps.indexOf(firstStep) : null;
  const captionParts = [page.name, id, region?.truth != null && !steps && `CER ${formatPercent(computeCer([region]))}`];
  return createElement(
    "a.example",
    { href: buildPageLink(page.name, { metric, region: id, at, diff }) },
    createElement(
      "div.diff",
      { lang: "" },
      row?.box && page.scan && createRowCrop(page, row.box),
      passage && createPassageView(passage, options),
    ),
    createElement(
      "p.note",
      {},
      page.system != null && [createSystemBadge(page.system), " "],
      captionParts.filter(Boolean).join(" · "),
    ),
  );
}

/**
 * Displays `batchSize` examples at a time. Each page contributes `examplesPerPage`; the rest are deferred until all
 * pages have been searched.
 */
function createExampleList(kind, value, variant, allNames, batchSize) {
  const names = kind.filterPages?.(allNames, value) ?? allNames;
  const examplesPerPage = Math.max(2, Math.ceil(batchSize / names.length));
  const [ready, deferred] = [[], []];
  let [searchedCount, exampleCount, missingCount, targetCount] = [0, 0, 0, 0];
  const [cards, status] = [createElement("div.examples"), createElement("p.note", { role: "status" })];
  const moreButton = createElement("button", { onclick: showMore, hidden: "" }, "Show more");

  async function searchNextPages() {
    const loaded = await Promise.all(names.slice(searchedCount, searchedCount + PAGE_BATCH_SIZE).map(loadPage));
    searchedCount += loaded.length;
    missingCount += loaded.filter((pages) => !pages).length;
    for (const page of loaded.filter(Boolean).flatMap((pages) => selectMetricRegions(pages, kind.metric))) {
      const examples = kind.findExamples(page, value, variant);
      examples.forEach((example, index) => (index < examplesPerPage ? ready : deferred).push([page, example]));
      exampleCount += examples.length;
    }
  }
  async function showMore() {
    moreButton.hidden = true;
    targetCount += batchSize;
    do {
      if (ready.length < targetCount - cards.children.length) await searchNextPages();
      const isDone = searchedCount === names.length;
      const getRemainingCount = () => targetCount - cards.children.length;
      for (const queue of isDone ? [ready, deferred] : [ready]) {
        cards.append(...queue.splice(0, getRemainingCount()).map((item) => createExampleCard(...item, kind.metric)));
      }
      const scopeText = isDone
        ? formatQuantity(searchedCount, "page")
        : `the first ${formatCount(searchedCount)} of ${formatCount(names.length)} pages`;
      const countText = exampleCount
        ? `${formatCount(cards.children.length)} of ${formatQuantity(exampleCount, "example")}`
        : "None";
      setChildren(
        status,
        missingCount && missingCount === searchedCount ? MISSING_FILES_MESSAGE : `${countText} on ${scopeText}.`,
      );
    } while (cards.isConnected && cards.children.length < targetCount && searchedCount < names.length);
    moreButton.hidden = cards.children.length === exampleCount && searchedCount === names.length;
  }
  showMore();
  return createElement("div", {}, cards, createElement("div.tools", {}, status, moreButton));
}
