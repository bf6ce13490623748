// Splits a region into passages. A passage is an area of the scan with its text.
//
// A passage has `cells`, an `area` if its position is known, and a `kind`: "line" (a predicted line), "missed" (an
// omission) or "block" (text whose lines are unknown). A cell is a truth word with its prediction: `steps` and `rect`.

const MIN_OMISSION_LENGTH = 20; // missed characters needed for a separate passage

const getPassages = memoizeByObject((region) => {
  const cells = splitIntoCells(region);
  const isSamePassage = (cell, previous) =>
    cell.isOmission === previous.isOmission &&
    cell.line === previous.line &&
    (cell.line !== undefined || cell.box === previous.box);
  const passages = groupConsecutive(cells, isSamePassage).map((passageCells) => createPassage(region, passageCells));
  passages.forEach((passage, index) => {
    if (passage.kind === "missed")
      passage.area = estimateMissedArea(region, passage, passages[index - 1], passages[index + 1]);
  });
  return passages;
});

/** Splits the alignment at matching spaces, at line and box boundaries, and around omissions. */
function splitIntoCells(region) {
  const words = locateWords(region);
  const cells = [];
  let [nextWordIndex, word, cell] = [0, words[0], null];
  for (const step of getSteps(region)) {
    const previous = cell?.steps.at(-1);
    const followsOmission = cell?.isOmission && !previous.prediction && step.prediction === " " && isMatch(step);
    const isOmission =
      followsOmission || (!step.prediction && (step.gapLength >= MIN_OMISSION_LENGTH || !region.prediction));
    if (step.prediction) while (words[nextWordIndex]?.start <= step.predictionIndex) word = words[nextWordIndex++];
    const stepWord = isOmission
      ? undefined
      : step.prediction || previous?.prediction !== " "
        ? word
        : (words[nextWordIndex] ?? word);
    const crossesBoundary = stepWord ? stepWord.line !== cell?.line : step.box !== cell?.box;
    if (
      !cell ||
      crossesBoundary ||
      isOmission !== cell.isOmission ||
      (previous.prediction === " " && isMatch(previous))
    ) {
      cells.push((cell = { steps: [], isOmission, line: stepWord?.line, box: step.box, isBlock: stepWord?.isBlock }));
    }
    cell.steps.push(step);
    if (stepWord && step.prediction.trim()) cell.rect = getBoundingRect([cell.rect ?? stepWord.rect, stepWord.rect]);
  }
  return cells;
}

/**
 * Returns the bounding rectangle of the cells' words. Word boxes over 1.6 times the median height, which include the
 * next line, do not add to its height.
 */
function getLineRect(cells) {
  const rects = cells.map((cell) => cell.rect).filter(Boolean);
  if (!rects.length) return undefined;
  const medianHeight = rects.map(getHeight).sort((a, b) => a - b)[(rects.length - 1) >> 1];
  const [bounds, regularBounds] = [rects, rects.filter((rect) => getHeight(rect) <= 1.6 * medianHeight)].map(
    getBoundingRect,
  );
  return cells.some((cell) => cell.isBlock) ? bounds : [bounds[0], regularBounds[1], bounds[2], regularBounds[3]];
}

/** Returns the region's median character width in page pixels. It sets one scale for all of the region's crops. */
const getCharacterPitch = memoizeByObject((region) => {
  const cells = getPassages(region).flatMap(({ kind, cells }) =>
    kind === "line" ? cells.filter((cell) => cell.rect) : [],
  );
  const pitches = cells.map(({ rect, steps }) => Math.max(getWidth(rect), 1) / steps.length);
  return pitches.sort((a, b) => a - b)[pitches.length >> 1];
});

function createPassage(region, cells) {
  const lineRect = getLineRect(cells);
  const box = region.boxes[cells[0].box];
  if (cells[0].isOmission) return { kind: "missed", cells };
  if (!lineRect || cells.some((cell) => cell.isBlock)) return { kind: "block", cells, area: lineRect ?? box };
  // The crop spans the boxes that the line intersects, so it includes words missed at either end.
  const [left, , right] = getBoundingRect([
    lineRect,
    ...region.boxes.filter((regionBox) => doRectsIntersect(regionBox, expandRect(lineRect, -getHeight(lineRect) / 3))),
  ]);
  return { kind: "line", cells, area: [left, lineRect[1], right, lineRect[3]] };
}

/** Returns the part of the omission's box between the preceding and following predicted lines. */
function estimateMissedArea(region, { cells }, ...neighbors) {
  const box = region.boxes[cells[0].box];
  if (!box) return undefined;
  const [before, after] = neighbors.map((neighbor) =>
    neighbor?.kind === "line" && doRectsIntersect(neighbor.area, box) ? neighbor.area : null,
  );
  const [top, bottom] = [before?.[3] ?? box[1], after?.[1] ?? box[3]];
  const adjacentLines = [before, after].filter(Boolean);
  if (adjacentLines.some((line) => bottom - top < getHeight(line) / 2)) return getBoundingRect(adjacentLines); // it is within a line
  return [box[0], top, box[2], bottom];
}

/** Whether a line's words are ordered left to right, so that each can be aligned below its position in the crop. */
function isLeftToRight({ kind, cells }) {
  const leftEdges = cells.filter((cell) => cell.rect).map((cell) => cell.rect[0]);
  return kind === "line" && leftEdges.every((left, index) => !index || left > leftEdges[index - 1]);
}

/** Splits a line into parts of at most about `maxLength` characters, so that each crop stays legible. */
function wrapPassage(passage, maxLength, pitch) {
  if (!isLeftToRight(passage)) return [passage];
  const [left, top, right, bottom] = passage.area;
  const maxWidth = 1.3 * maxLength * pitch;
  const length = sum(passage.cells.map((cell) => cell.steps.length));
  if (length <= maxLength && right - left <= maxWidth) return [passage];
  const targetLength = length / Math.ceil(length / maxLength);
  let [partLength, start] = [0, getLineRect(passage.cells)[0]];
  const parts = groupConsecutive(passage.cells, (cell, previous) => {
    partLength += previous.steps.length;
    if (!cell.rect || (partLength + cell.steps.length / 2 <= targetLength && cell.rect[2] - start <= maxWidth))
      return true;
    [partLength, start] = [0, cell.rect[0]];
    return false;
  });
  return parts.map((cells) => {
    const lineRect = getLineRect(cells) ?? passage.area;
    return { kind: "line", cells, area: [lineRect[0], top, lineRect[2], bottom] };
  });
}
