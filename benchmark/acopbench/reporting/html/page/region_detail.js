// The detail panel of the selected region: the region selector, statistics and diff.

const MAX_LINE_DIFF_STEPS = 30000; // a longer region would create too many elements

/** Returns the number of characters that fit on a diff line. The widths must match the columns in page_view.css. */
const getMaxLineLength = () => (innerWidth >= 900 ? Math.min(innerWidth, 1600) * 0.53 - 60 : innerWidth - 50) / 8.6;

function createGroupStats({ regions, edits }) {
  return regions.map((systemRegions, system) => {
    const merged = systemRegions.find((region) => region.ids.length > 1);
    if (!systemRegions.length || systemRegions[0].truth == null) return null;
    return createElement(
      "p.facts",
      {},
      createLegendItem(
        regions.length > 1 ? createSystemBadge(system) : createSwatch(getBucketColor(systemRegions[0].bucket)),
        createElement("b", {}, `CER ${formatPercent(computeCer(systemRegions))}`),
      ),
      createElement(
        "span",
        {},
        `${formatQuantity(edits[system], "edit")} in ${formatQuantity(sumField(systemRegions, "chars"), "character")}`,
      ),
      merged && createElement("span.tag", {}, `its rows merge ${merged.ids.length} boxes`),
    );
  });
}

function createDiffLegend(systemCount) {
  const predictionLabel =
    systemCount > 1
      ? SYSTEM_LETTERS.map((_, system) => createSystemBadge(system))
      : createElement("ins", {}, "prediction");
  return createElement(
    "div.keys",
    {},
    createElement("span.key", {}, createElement("del", {}, "truth"), "over", predictionLabel, "where they differ"),
  );
}

/** Returns the cell's rectangle on the scan, or else an estimate from its offset in the box's text. */
function getCellArea(region, cell, passage) {
  if (cell.rect || !passage.area || passage.kind !== "block") return cell.rect ?? passage.area;
  const length = getSteps(region).findLast((step) => step.box === cell.box).offset + 1;
  return estimateTextBand(region.boxes[cell.box], cell.steps[0].offset, cell.steps.at(-1).offset, length);
}

/** `onSelect(group)` is called when the user selects a group, and `highlightArea(rect)` when a word is clicked. */
function createRegionDetail(page, onSelect, highlightArea) {
  let [groups, group, layout] = [[], null, "lines"];
  const moveSelection = (offset) =>
    groups.length && onSelect(groups.at((groups.indexOf(group) + offset) % groups.length));
  const select = createElement("select", {
    "aria-label": "Region",
    onchange: () => onSelect(groups[select.selectedIndex]),
  });
  const [stats, tools, diff] = [
    createElement("div", { "aria-live": "polite" }),
    createElement("div.tools"),
    createElement("div.diff", { lang: "" }),
  ];
  const navigationButtons = [
    createIconButton("Previous region (P)", "‹", () => moveSelection(-1)),
    createIconButton("Next region (N)", "›", () => moveSelection(1)),
  ];
  const node = createElement(
    "section.region-detail",
    {},
    createElement("div.tools.chooser", {}, select, navigationButtons),
    stats,
    tools,
    diff,
  );

  function renderDiff(stepIndex) {
    let targetArea;
    const regions =
      layout === "regrouped" ? group.regions.map((systemRegions) => systemRegions.map(applyRegrouping)) : group.regions;
    const nodes = alignSystems({ ...group, regions }).map(({ region, stepMappers }) => {
      const target = stepIndex != null && getSteps(region)[stepIndex];
      const onCellClick = (word, cell, passage) => {
        diff.querySelector(".chosen")?.classList.remove("chosen");
        word.classList.add("chosen");
        if (passage.area) highlightArea(getCellArea(region, cell, passage));
      };
      const options = { page, region, stepMappers, onCellClick, highlightedSteps: target && new Set([target]) };
      if (layout === "texts" || getSteps(region).length > MAX_LINE_DIFF_STEPS) return createFullTextDiff(options);
      const passages = getPassages(region).flatMap((passage) =>
        wrapPassage(passage, getMaxLineLength(), getCharacterPitch(region)),
      );
      for (const passage of target ? passages : []) {
        const cell = passage.cells.find(({ steps }) => steps.includes(target));
        if (cell) targetArea = getCellArea(region, cell, passage);
      }
      return passages.map((passage) => createPassageView(passage, options));
    });
    setChildren(diff, nodes);
    if (targetArea) highlightArea(targetArea);
  }
  function setGroups(newGroups) {
    groups = newGroups;
    setChildren(
      select,
      groups.map((item) => createElement("option", {}, formatGroupName(item))),
    );
    node.hidden = !groups.length;
  }
  /** `stepIndex` is the index of a step to highlight. */
  function showSelection(selectedGroup, stepIndex, requestedLayout = layout) {
    group = selectedGroup;
    select.selectedIndex = groups.indexOf(group);
    const [firstRegion] = group.regions.flat();
    const canRegroup = group.regions.flat().some((region) => region.regrouped);
    const layouts = [
      ["lines", "Line by line"],
      ["texts", "Whole texts"],
      canRegroup && ["regrouped", "Rows regrouped"],
    ].filter(Boolean);
    layout = layouts.some(([name]) => name === requestedLayout) ? requestedLayout : "lines";
    const selectLayout = (name) => {
      layout = name;
      renderDiff();
    };
    setChildren(stats, createGroupStats(group));
    setChildren(
      tools,
      firstRegion.truth != null && [
        createDiffLegend(group.regions.length),
        createToggleGroup("Diff", layouts, layout, selectLayout),
      ],
    );
    renderDiff(stepIndex);
  }
  return { node, setGroups, showSelection, moveSelection };
}
