// Crops of a page's scan. They are drawn on canvases, so that an example list does not keep every scan in memory.

const MAX_CANVAS_SIDE = 2400;

const getImageUrl = (image) => image.url ?? image.path.split("/").map(encodeURIComponent).join("/");

let cachedScan = {};
let drawQueue = Promise.resolve();

/** Resolves to the image, or to undefined if it fails to load. Only the most recent scan is cached. */
function loadScan(scan) {
  if (cachedScan.scan !== scan) {
    const imagePromise = new Promise((resolve) => {
      const image = createElement("img", {
        src: getImageUrl(scan),
        onload: () => resolve(image),
        onerror: () => resolve(),
      });
    });
    cachedScan = { scan, imagePromise };
  }
  return cachedScan.imagePromise;
}

/** Creates a crop of `area` at the parent's width. `highlightRect` is an optional rectangle to outline. */
function createCrop(page, area, highlightRect) {
  const canvas = createElement("canvas", { width: 0, height: 0 });
  const style = { "aspect-ratio": `${getWidth(area) || 1} / ${getHeight(area) || 1}` };
  const attributes = {
    role: "img",
    "aria-label": "This text on the scan",
    "data-area": area.map(Math.round).join(" "),
  };
  const node = createElement(
    "div.crop",
    { style, ...attributes },
    canvas,
    highlightRect && createCropHighlight(area, highlightRect),
  );
  drawQueue = drawQueue.then(async () => {
    const image = await loadScan(page.scan);
    if (!image) return node.remove();
    const scale = image.naturalWidth / page.size[0];
    const [x, y, width, height] = [area[0], area[1], getWidth(area), getHeight(area)].map((length) => length * scale);
    const canvasScale = Math.min(1, MAX_CANVAS_SIDE / Math.max(width, height));
    [canvas.width, canvas.height] = [width, height].map((side) => Math.ceil(side * canvasScale));
    canvas.getContext("2d").drawImage(image, x, y, width, height, 0, 0, canvas.width, canvas.height);
  });
  return node;
}

function createCropHighlight(area, rect) {
  const [width, height] = [getWidth(area), getHeight(area)];
  const fractions = [(rect[1] - area[1]) / height, (area[2] - rect[2]) / width, (area[3] - rect[3]) / height];
  const inset = [...fractions, (rect[0] - area[0]) / width]
    .map((fraction) => formatPercent(clamp(fraction, 0, 1), 2))
    .join(" ");
  return createElement("i", { style: { inset } });
}
