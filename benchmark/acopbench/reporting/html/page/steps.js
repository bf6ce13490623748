// Expands a region's alignment, which Python computes, into one step per character of either text.

/**
 * A step has the characters `truth` and `prediction`, one of which may be empty, and their UTF-16 offsets `truthIndex`
 * and `predictionIndex`. `box` is an index into the region's boxes, and `offset` is the position in that box's text.
 * `gap` is the enclosing alignment gap, if any, and `gapLength` is its length. The region's `gaps` and `ends` count
 * code points, not UTF-16 units.
 */
const getSteps = memoizeByObject((region) => {
  const [truth, prediction] = [region.truth ?? region.prediction, region.prediction].map((text) => Array.from(text));
  const ends = region.ends ?? [];
  const steps = [];
  let [i, j, truthIndex, predictionIndex, box] = [0, 0, 0, 0, 0];
  function addStep(truthChar, predictedChar, gap) {
    const gapLength = gap ? gap[1] - gap[0] + gap[3] - gap[2] : 0;
    while (i >= ends[box]) box++;
    steps.push({
      truth: truthChar,
      prediction: predictedChar,
      truthIndex,
      predictionIndex,
      box,
      offset: i - (ends[box - 1] ?? 0),
      gap,
      gapLength,
    });
    if (truthChar) [i, truthIndex] = [i + 1, truthIndex + truthChar.length];
    if (predictedChar) [j, predictionIndex] = [j + 1, predictionIndex + predictedChar.length];
  }
  for (const gap of [...(region.gaps ?? []), [truth.length, 0, 0, 0]]) {
    while (i < gap[0]) addStep(truth[i], prediction[j]);
    while (i < gap[1]) addStep(truth[i], "", gap);
    while (j < gap[3]) addStep("", prediction[j], gap);
  }
  return steps;
});

const isMatch = (step) => step.truth === step.prediction;
const isMissed = (step) => !step.prediction && step.gapLength >= DATA.long_gap;

/** Returns the region with correctly regrouped rows if that reduces its edits, otherwise `region` itself. */
const applyRegrouping = memoizeByObject((region) => (region.regrouped ? { ...region, ...region.regrouped } : region));

/**
 * Maps each step of `region` to the corresponding steps in `otherRegions`. Two systems merge boxes differently, so
 * steps are matched by box id and offset.
 */
function mapStepsToOtherSystem(region, otherRegions) {
  const stepsByBox = new Map();
  for (const otherRegion of otherRegions) {
    for (const boxSteps of groupConsecutive(getSteps(otherRegion), (step, previous) => step.box === previous.box)) {
      stepsByBox.set(otherRegion.ids[boxSteps[0].box], boxSteps);
    }
  }
  const stepMap = new Map();
  for (const boxSteps of groupConsecutive(getSteps(region), (step, previous) => step.box === previous.box)) {
    const otherSteps = stepsByBox.get(region.ids[boxSteps[0].box]) ?? [];
    let end = 0;
    for (const step of boxSteps) {
      const start = end;
      const isLast = step === boxSteps.at(-1);
      while (end < otherSteps.length && (isLast || (step.truth && otherSteps[end].offset <= step.offset))) end++;
      stepMap.set(step, otherSteps.slice(start, end));
    }
  }
  return stepMap;
}
