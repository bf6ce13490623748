// Renders passages: a crop of the scan, and below it each truth word above its prediction.

// In CSS pixels. A crop is scaled to the target character width, unless a line would exceed the maximum height.
const [TARGET_CHARACTER_WIDTH, MAX_LINE_HEIGHT] = [11.5, 76];
const SYSTEM_LETTERS = ["A", "B"];

const createSystemBadge = (system) => createElement(`span.badge.system-${system}`, {}, SYSTEM_LETTERS[system]);

/** Returns the text of one `side` ("truth" or "prediction") of `steps`, highlighted where `isError` is true. */
function highlightErrors(steps, side, isError = (step) => !isMatch(step)) {
  const runs = groupConsecutive(
    steps.filter((step) => step[side]),
    (step, previous) => isError(step) === isError(previous),
  );
  return runs.map((run) => {
    const text = run.map((step) => step[side]).join("");
    return isError(run[0]) ? createElement(side === "truth" ? "del" : "ins", {}, text) : text;
  });
}

/**
 * Returns [truth, predictions]: the truth with every system's errors highlighted, and one prediction per system.
 * `stepMappers[system]` maps a step of `region` to that system's steps.
 */
function createTextRows(region, steps, stepMappers) {
  const predictions = stepMappers.map((mapStep, system) => {
    if (!mapStep) return null;
    const systemSteps = steps.flatMap(mapStep);
    const className = systemSteps.every(isMatch) && region.truth != null ? ".right" : "";
    return createElement(
      `span.prediction.system-${system}${className}`,
      {},
      highlightErrors(systemSteps, "prediction"),
    );
  });
  const isError = (step) =>
    step.truth &&
    stepMappers.some((mapStep) => mapStep?.(step).some((systemStep) => systemStep.truth && !isMatch(systemStep)));
  return [
    region.truth != null && createElement("span.truth", {}, highlightErrors(steps, "truth", isError)),
    predictions,
  ];
}

/** Returns fractions of the width of `area`: the leading space, then for each cell the distance to the next one. */
function computeCellFractions({ cells }, area) {
  const leftEdges = [area[2]];
  for (const cell of cells.toReversed()) leftEdges.unshift(cell.rect?.[0] ?? leftEdges[0]);
  return leftEdges.map((left, index) => (left - (leftEdges[index - 1] ?? area[0])) / getWidth(area));
}

/**
 * `options` has `page` and `region`, and optionally `stepMappers`, the click callback `onCellClick(element, cell,
 * passage)`, and `highlightedSteps`, a set of steps whose cells are outlined.
 */
function createPassageView(passage, options) {
  const { page, region, stepMappers = [(step) => [step]], highlightedSteps, onCellClick } = options;
  const length = sum(passage.cells.map((cell) => cell.steps.length));
  const passageArea = page.scan && passage.area;
  const lineHeight =
    passageArea && getHeight(passageArea) / (passage.kind === "line" ? 1 : estimateLineCount(passageArea, length));
  const area = passageArea && expandRect(passageArea, lineHeight / 5, lineHeight / 10);
  const pitch = (passage.kind === "line" && getCharacterPitch(region)) || 0.36 * lineHeight;
  const scale = area && Math.min(TARGET_CHARACTER_WIDTH / pitch, MAX_LINE_HEIGHT / lineHeight, 8);
  const fractions = area && isLeftToRight(passage) && computeCellFractions(passage, area);
  const isHighlighted = (cell) => highlightedSteps && cell.steps.some((step) => highlightedSteps.has(step));
  const isUnread = passage.kind === "missed" && stepMappers.length === 1;

  function createWord(cell, index) {
    const onclick = onCellClick && ((event) => onCellClick(event.currentTarget, cell, passage));
    const style = fractions ? { "--fraction": fractions[index + 1] } : null;
    const rows = createTextRows(region, cell.steps, isUnread ? [] : stepMappers);
    if (isUnread) rows[0] = createElement("span.truth", {}, highlightErrors(cell.steps, "truth"));
    return createElement(isHighlighted(cell) ? "span.word.chosen" : "span.word", { onclick, style }, rows);
  }
  const cells = passage.kind === "missed" && !isUnread ? splitIntoWordCells(passage.cells) : passage.cells;
  const badges =
    stepMappers.length > 1 &&
    createElement(
      "span.word.badges",
      {},
      region.truth != null && createElement("span"),
      stepMappers.map((mapStep, system) => mapStep && createSystemBadge(system)),
    );
  const indent = fractions && createElement("i.word", { style: { "--fraction": fractions[0] } });
  // A missed word has no rectangle; its cell has that of the adjacent word.
  const hasPredictedText = highlightedSteps && ![...highlightedSteps].every(isMissed);
  const highlightRect =
    hasPredictedText &&
    getBoundingRect(passage.cells.filter((cell) => cell.rect && isHighlighted(cell)).map((cell) => cell.rect));
  const isTall = area && passage.kind !== "line" && getWidth(area) < 4 * getHeight(area);
  return createElement(
    `div.passage.is-${passage.kind}${isTall ? ".tall" : ""}${badges ? ".compared" : ""}`,
    { style: area && { "--width": `${getWidth(area) * scale}px` } },
    isUnread &&
      createElement(
        "p.caption",
        {},
        region.prediction
          ? `${formatQuantity(passage.length ?? length, "character")} not read`
          : "Nothing was read here",
      ),
    area && createCrop(page, area, highlightRect && expandRect(highlightRect, lineHeight / 8)),
    createElement(fractions ? "div.words.aligned" : "div.words", {}, badges, indent, cells.map(createWord)),
  );
}

/** Splits an omission into one cell per word, so that another system's prediction can be aligned below it. */
function splitIntoWordCells(cells) {
  const steps = cells.flatMap((cell) => cell.steps);
  return groupConsecutive(steps, (_, previous) => previous.truth !== " ").map((wordSteps) => ({
    steps: wordSteps,
    box: wordSteps[0].box,
  }));
}

/** Renders the full truth followed by each full prediction, which is clearer when lines are out of order. */
function createFullTextDiff({ region, stepMappers }) {
  const [truth, predictions] = createTextRows(region, getSteps(region), stepMappers);
  const createSection = (title, text) => createElement("div", {}, createElement("h4", {}, title), text);
  const getTitle = (system) => (stepMappers.length > 1 ? createSystemBadge(system) : "Prediction");
  return createElement(
    "div.texts",
    {},
    truth && createSection("Truth", truth),
    predictions.map((text, system) => createSection(getTitle(system), text)),
  );
}
