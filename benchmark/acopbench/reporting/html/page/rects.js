// Rectangles, as [x1, y1, x2, y2] in the page's pixels.

const getWidth = (rect) => rect[2] - rect[0];
const getHeight = (rect) => rect[3] - rect[1];
const getArea = (rect) => getWidth(rect) * getHeight(rect);
const getCenter = (rect) => [(rect[0] + rect[2]) / 2, (rect[1] + rect[3]) / 2];
const expandRect = ([x1, y1, x2, y2], x, y = x) => [x1 - x, y1 - y, x2 + x, y2 + y];
const doRectsIntersect = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
const toSvgAttributes = (rect) => ({ x: rect[0], y: rect[1], width: getWidth(rect), height: getHeight(rect) });

/** Returns undefined if `rects` is empty. */
function getBoundingRect(rects) {
  const unionRects = (a, b) => a.map((side, index) => (index < 2 ? Math.min : Math.max)(side, b[index]));
  return rects.length ? rects.reduce(unionRects) : undefined;
}

/** Estimates the line count of `length` characters that fill `rect`, for a character width of 0.4 line heights. */
const estimateLineCount = (rect, length) =>
  Math.max(1, Math.sqrt((0.4 * length * getHeight(rect)) / (getWidth(rect) || 1)));

/** Estimates the horizontal band of `box` that holds offsets `from` to `to` of its text, with a one-line margin. */
function estimateTextBand(box, from, to, length) {
  const margin = 1.2 / estimateLineCount(box, length);
  const [top, bottom] = [from / length - margin, to / length + margin].map((fraction) => clamp(fraction, 0, 1));
  return [box[0], box[1] + top * getHeight(box), box[2], box[1] + bottom * getHeight(box)];
}
