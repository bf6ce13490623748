// The scan view: the page image with its regions, the layer and zoom controls, and the legend.

const TIE_COLOR = "#8794a5";

/** Returns the group's `color`, CSS `classes` and corner label `text`. */
function getGroupStyle({ regions, edits }) {
  const [region] = regions.flat();
  if (region.truth == null)
    return { color: `var(--system-${regions.findIndex((systemRegions) => systemRegions.length)})`, classes: ".muted" };
  if (regions.length > 1) {
    const editDifference = edits[1] - edits[0];
    const system = editDifference > 0 ? 0 : 1;
    if (!editDifference) return { color: TIE_COLOR, classes: ".muted" };
    return {
      color: `var(--system-${system})`,
      classes: "",
      text: `${SYSTEM_LETTERS[system]} −${formatCount(Math.abs(editDifference))}`,
    };
  }
  const isBestBucket = region.bucket === Object.keys(DATA.buckets)[0];
  const classes = `${isBestBucket ? ".muted" : ""}${isMostlyMissed(region) ? ".missed" : ""}`;
  return {
    color: getBucketColor(region.bucket),
    classes,
    text: isBestBucket ? null : formatPercent(computeCer([region]), 0),
  };
}

function createRegionShapes(groups, onSelect) {
  const shapes = groups.flatMap((group) => {
    const { color, classes, text } = getGroupStyle(group);
    return group.boxes.map((box, index) => {
      const maxLabelScale = Math.min(getHeight(box) / 9, getWidth(box) / (7 * (text?.length ?? 1)));
      const node = createElement(
        `g.region${classes}`,
        { style: { "--color": color }, onclick: () => onSelect(group), "data-id": group.ids[0] },
        createElement("title", {}, formatGroupName(group)),
        createElement("rect", toSvgAttributes(box)),
        classes.includes("missed") && createElement("rect.hatching", toSvgAttributes(box)),
        !index &&
          text &&
          createElement("text", { x: box[0], y: box[1], style: { "--max-label-scale": maxLabelScale } }, text),
      );
      return { node, box, group };
    });
  });
  return shapes.sort((a, b) => getArea(b.box) - getArea(a.box)); // small boxes are drawn on top
}

function createRegionLegend(pages, hasExcluded, hasStrays) {
  const excluded = hasExcluded && createLegendItem(createElement("i.swatch.excluded"), "left out by the filter");
  const getSystemName = (system) => (pages.length > 1 ? SYSTEM_LETTERS[system] : "the engine");
  if (!pages[0].has_truth)
    return pages.map((_, system) =>
      createLegendItem(createSwatch(`var(--system-${system})`), `what ${getSystemName(system)} read`),
    );
  if (pages.length > 1) {
    const systemItems = SYSTEM_LETTERS.map((letter, system) =>
      createLegendItem(createSwatch(`var(--system-${system})`), `${letter} has fewer edits`),
    );
    return [systemItems, createLegendItem(createSwatch(TIE_COLOR), "as many"), excluded];
  }
  return [
    Object.values(DATA.buckets).map(([description, color]) => createLegendItem(createSwatch(color), description)),
    createLegendItem(createElement("i.swatch.missed"), "mostly missed"),
    hasStrays && createLegendItem(createElement("i.swatch.stray"), "stray row"),
    excluded,
  ];
}

/** Returns the selectable image layers as [name, title, image]. */
function getLayers(pages) {
  const scan = pages.find((page) => page.scan)?.scan;
  const overlays = pages.map(({ overlay }, system) => {
    const letter = pages.length > 1 ? ` ${SYSTEM_LETTERS[system]}` : "";
    return overlay && [`overlay${system}`, `${overlay.title}${letter}`, overlay];
  });
  return [["regions", "Regions", scan], scan && ["plain", "Scan only", scan], ...overlays].filter(Boolean);
}

function createHatchPattern(size) {
  const spacing = Math.max(...size) / 120;
  const attributes = {
    id: "hatching",
    width: spacing,
    height: spacing,
    patternUnits: "userSpaceOnUse",
    patternTransform: "rotate(45)",
  };
  return createElement("pattern", attributes, createElement("rect", { width: spacing / 6, height: spacing }));
}

/** `onSelect(group)` is called when a group is clicked. */
function createScanView(pages, onSelect) {
  const { size } = pages[0];
  const pageSize = { width: size[0], height: size[1] };
  const [imageLayer, shapeLayer, highlight] = [
    createElement("svg.sheet", pageSize),
    createElement("g.shapes"),
    createElement("rect.spot"),
  ];
  const label = "The scan. The arrow keys pan, plus and minus zoom, and 0 shows the whole page.";
  const svg = createElement(
    "svg.scan",
    { tabindex: 0, role: "application", "aria-label": label },
    createHatchPattern(size),
    imageLayer,
    shapeLayer,
    highlight,
  );
  const [zoom, legend, layers] = [enablePanZoom(svg, size), createElement("div.keys"), getLayers(pages)];
  let [layer, regions, legendItems, selectedArea] = [layers[0], [], [], [0, 0, ...size]];

  function showLegend() {
    const [name, , image] = layer;
    const colorItems = Object.entries(image?.colours ?? {}).map(([description, color]) =>
      createLegendItem(createSwatch(color), description),
    );
    setChildren(
      legend,
      name === "regions" ? legendItems : colorItems,
      !image && createElement("span", {}, "This run kept no scan of the page."),
    );
  }
  function showLayer(name) {
    layer = layers.find(([layerName]) => layerName === name);
    const image = layer[2];
    const onerror = () => legend.append(createElement("span", {}, "The picture's file is not beside this report."));
    // An overlay image has a legend below the page, which `imageLayer` clips.
    const fitAttributes = image?.colours
      ? { height: 4 * size[1], preserveAspectRatio: "xMinYMin meet" }
      : { preserveAspectRatio: "none" };
    setChildren(
      imageLayer,
      createElement("rect", pageSize),
      image && createElement("image", { href: getImageUrl(image), ...pageSize, ...fitAttributes, onerror }),
    );
    svg.classList.toggle("regions-hidden", name !== "regions");
    showLegend();
  }
  function setGroups(groups) {
    const includedIds = new Set(groups.flatMap((group) => group.ids));
    const excluded = getVariantRegions(pages[0], "unfiltered").flatMap(({ ids, boxes }) =>
      boxes.filter((_, i) => !includedIds.has(ids[i])),
    );
    const strays = pages.length > 1 ? [] : getStrayRows(pages[0]);
    regions = createRegionShapes(groups, onSelect);
    setChildren(
      shapeLayer,
      excluded.map((box) => createElement("rect.excluded", toSvgAttributes(box))),
      strays.map((row) => createElement("rect.stray", toSvgAttributes(row.box))),
      regions.map(({ node }) => node),
    );
    legendItems = createRegionLegend(pages, excluded.length > 0, strays.length > 0);
    showLegend();
  }
  /** Marks `selectedGroup`, and moves to it if the view is zoomed in. */
  function showSelection(selectedGroup) {
    for (const { node, group } of regions) node.classList.toggle("chosen", group === selectedGroup);
    highlight.removeAttribute("width");
    selectedArea = getBoundingRect(selectedGroup?.boxes ?? []) ?? [0, 0, ...size];
    if (zoom.isZoomed()) zoom.zoomToArea(selectedArea);
  }
  /** Outlines `rect`, a word or a line, and zooms to it with a margin. */
  function highlightArea(rect) {
    const unit = Math.min(getHeight(rect), Math.max(...size) / 100);
    for (const attribute of Object.entries(toSvgAttributes(expandRect(rect, unit / 6))))
      highlight.setAttribute(...attribute);
    zoom.zoomToArea(expandRect(rect, 7 * unit, 2 * unit));
  }

  showLayer(layer[0]);
  const zoomTools = createElement(
    "div.zoom-tools",
    {},
    createIconButton("Zoom in", "+", () => zoom.zoomBy(1.6)),
    createIconButton("Zoom out", "−", () => zoom.zoomBy(1 / 1.6)),
    createElement(
      "button",
      { title: "Zoom to the chosen region", onclick: () => zoom.zoomToArea(selectedArea) },
      "Region",
    ),
    createElement("button", { title: "Show the whole page", onclick: () => zoom.zoomBy(0) }, "Page"),
  );
  const layerTools = layers.length > 1 && createToggleGroup("Picture", layers, layer[0], showLayer);
  const node = createElement("div.scan-view", {}, layerTools, createElement("div.frame", {}, svg, zoomTools), legend);
  return { node, setGroups, showSelection, highlightArea };
}

const getStrayRows = (page) => (page.rows ?? []).filter((row) => row.region == null);
