// A group is the unit of selection in the page view. For one system, it is a region. Two systems merge boxes
// differently, so for two it is the smallest set of boxes that consists of complete regions in both.

/** Returns the metrics that provide regions for all `pages`. */
const getRegionMetrics = (pages) =>
  DATA.metrics.filter(({ name }) => METRIC_HOOKS[name]?.getRegions && pages.every((page) => page.figures[name]));

/**
 * Returns copies of `pages` with the regions of `requestedMetric`, or else of the first metric that provides regions.
 * Pages without truth keep their predicted regions.
 */
function selectMetricRegions(pages, requestedMetric) {
  const names = getRegionMetrics(pages).map(({ name }) => name);
  const metric = names.includes(requestedMetric) ? requestedMetric : names[0];
  // Without truth, two systems share no boxes, so their ids must not collide.
  const prefixRegionIds = ({ regions }, system) =>
    regions?.map((region) => ({ ...region, ids: [SYSTEM_LETTERS[system] + region.ids[0]] }));
  const getRegions = (page, system) =>
    metric ? METRIC_HOOKS[metric].getRegions(page) : pages.length > 1 ? prefixRegionIds(page, system) : page.regions;
  return pages.map((page, system) => ({
    ...page,
    metric,
    system: pages.length > 1 ? system : null,
    regions: getRegions(page, system),
  }));
}

const getVariantRegions = (page, variant) =>
  (page.regions ?? []).filter((region) => region.variants?.includes(variant) ?? true);
const isMostlyMissed = (region) => Array.from(region.prediction).length < region.chars / 2;
const sumField = (regions, field) => sum(regions.map((region) => region[field] ?? 0));
const computeCer = (regions) => divideOrNull(sumField(regions, "edits"), sumField(regions, "chars"));

/**
 * `pages` has one page per system. A group has `regions` and `edits` per system, and the combined `ids`, `boxes` and
 * `labels`. Groups are sorted by descending edit count, or by descending edit difference for two systems.
 */
function buildGroups(pages, variant) {
  const regionMaps = pages.map(
    (page) => new Map(getVariantRegions(page, variant).flatMap((region) => region.ids.map((id) => [id, region]))),
  );
  const visitedIds = new Set();
  const groups = [];
  for (const firstId of regionMaps.flatMap((regionsById) => [...regionsById.keys()])) {
    if (visitedIds.has(firstId)) continue;
    const ids = new Set([firstId]);
    const regionSets = regionMaps.map(() => new Set());
    for (const id of ids) {
      visitedIds.add(id);
      regionMaps.forEach((regionsById, system) => {
        const region = regionsById.get(id);
        if (!region || regionSets[system].has(region)) return;
        regionSets[system].add(region);
        for (const otherId of region.ids) ids.add(otherId);
      });
    }
    groups.push(createGroup([...ids], regionSets));
  }
  return groups.sort((a, b) => b.sortKey - a.sortKey);
}

function createGroup(ids, regionSets) {
  const regions = regionSets.map((regionSet) => [...regionSet]);
  const edits = regions.map((systemRegions) => sumField(systemRegions, "edits"));
  const coveringRegions =
    regions.find((systemRegions) => sum(systemRegions.map((region) => region.ids.length)) === ids.length) ??
    regions.flat();
  const [boxes, labels] = ["boxes", "labels"].map((field) => coveringRegions.flatMap((region) => region[field]));
  return { ids, regions, edits, boxes, labels, sortKey: Math.abs(edits[0] - (edits[1] ?? 0)) };
}

/**
 * Returns the first group. Without truth, returns the one with the most text, because groups are then in the engine's
 * order and the first may be noise.
 */
function getDefaultGroup(groups) {
  const getTextLength = ({ regions }) =>
    regions.flat().reduce((total, region) => total + (region.truth == null ? region.prediction.length : 0), 0);
  return groups.reduce((best, group) => (getTextLength(group) > getTextLength(best) ? group : best), groups[0]);
}

const formatRegionName = ({ ids, labels }) => [ids[0], ...new Set(labels.filter(Boolean))].join(" · ");

function formatGroupName(group) {
  const [a, b] = group.edits;
  if (group.regions.flat()[0].truth == null) return formatRegionName(group);
  return `${formatRegionName(group)} (${b === undefined ? formatQuantity(a, "edit") : `A ${formatCount(a)}, B ${formatQuantity(b, "edit")}`})`;
}

/**
 * Returns the regions to render, each with one step mapper per system. The regions come from the system with the best
 * line segmentation: one that has lines, then the one with fewer edits. Without truth, the other system's mapper is
 * null.
 */
function alignSystems({ regions, edits }) {
  const getSortKey = (system) => [
    !regions[system].length,
    !regions[system].some((region) => region.lines?.length),
    edits[system],
  ];
  const isBetter = (a, b) =>
    (getSortKey(a)
      .map((value, index) => value - getSortKey(b)[index])
      .find(Boolean) ?? 0) < 0;
  const baseSystem = [...regions.keys()].reduce((best, system) => (isBetter(system, best) ? system : best));
  return regions[baseSystem].map((region) => ({
    region,
    stepMappers: regions.map((systemRegions, system) => {
      if (region.truth == null && system !== baseSystem) return null;
      const stepMap = system !== baseSystem && mapStepsToOtherSystem(region, systemRegions);
      return (step) => (stepMap ? stepMap.get(step) : [step]);
    }),
  }));
}
