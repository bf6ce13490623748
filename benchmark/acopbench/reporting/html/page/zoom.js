// Pans and zooms an SVG of a page, by wheel, drag, pinch and keys.

const MAX_ZOOMED_SIDE = 16000; // screen pixels along the page's longer side
const DRAG_THRESHOLD_PIXELS = 5;
const PAN_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 };

/**
 * The state is `center` and `zoom`, which is 1 for the full page. The CSS variable `--pixel` is set to the number of
 * page pixels per screen pixel.
 */
function enablePanZoom(svg, size) {
  let [center, zoom] = [size.map((side) => side / 2), 1];
  const getViewportSize = () => [svg.clientWidth || size[0], svg.clientHeight || size[1]];
  const getPixelScale = (level = zoom) => Math.max(...getViewportSize().map((side, axis) => size[axis] / side)) / level;
  const clampZoom = (level) => clamp(level, 1, Math.max(1, (getPixelScale(1) * MAX_ZOOMED_SIDE) / Math.max(...size)));

  function setView(newCenter = center, newZoom = zoom) {
    zoom = clampZoom(newZoom);
    center = getViewportSize().map((side, axis) => {
      const half = Math.min(side * getPixelScale(), size[axis]) / 2;
      return clamp(newCenter[axis], half, size[axis] - half);
    });
    const sides = size.map((side) => side / zoom);
    svg.setAttribute(
      "viewBox",
      [...center.map((coordinate, axis) => coordinate - sides[axis] / 2), ...sides].join(" "),
    );
    svg.style.setProperty("--pixel", getPixelScale());
    svg.classList.toggle("zoomed", zoom > 1);
  }
  const panBy = (delta) => setView(center.map((coordinate, axis) => coordinate + delta[axis] * getPixelScale()));

  /** Multiplies the zoom by `factor`. The page point at `anchor`, in client coordinates, stays fixed. */
  function zoomBy(factor, anchor) {
    const { x, y, width, height } = svg.getBoundingClientRect();
    const anchorOffset = anchor ? [anchor[0] - x - width / 2, anchor[1] - y - height / 2] : [0, 0];
    const shift = getPixelScale() - getPixelScale(clampZoom(zoom * factor));
    setView(
      center.map((coordinate, axis) => coordinate + anchorOffset[axis] * shift),
      zoom * factor,
    );
  }

  /** Fits `rect` to the viewport. */
  function zoomToArea(rect) {
    const [width, height] = getViewportSize();
    setView(
      getCenter(rect),
      getPixelScale(1) / (1.12 * Math.max(getWidth(rect) / width, getHeight(rect) / height, 1e-6)),
    );
  }

  const pointers = new Map();
  let dragDistance = 0;
  const getCentroid = () =>
    [0, 1].map((axis) => sum([...pointers.values()].map((position) => position[axis])) / pointers.size);
  const getSpread = () =>
    sum(
      [...pointers.values()].map((position) =>
        Math.hypot(position[0] - getCentroid()[0], position[1] - getCentroid()[1]),
      ),
    );
  const releasePointer = (event) => pointers.delete(event.pointerId);
  const listeners = {
    pointerdown(event) {
      if (event.button) return;
      if (!pointers.size) dragDistance = 0;
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
    },
    pointermove(event) {
      if (!event.buttons) releasePointer(event);
      if (!pointers.has(event.pointerId)) return;
      const [previousCentroid, previousSpread] = [getCentroid(), getSpread()];
      pointers.set(event.pointerId, [event.clientX, event.clientY]);
      const delta = getCentroid().map((coordinate, axis) => previousCentroid[axis] - coordinate);
      dragDistance += Math.hypot(...delta);
      if (dragDistance > DRAG_THRESHOLD_PIXELS) svg.setPointerCapture(event.pointerId);
      panBy(delta);
      if (previousSpread) zoomBy(getSpread() / previousSpread, getCentroid());
    },
    pointerup: releasePointer,
    pointercancel: releasePointer,
    wheel(event) {
      event.preventDefault();
      // `deltaY` may be in lines (`deltaMode`), and a trackpad pinch arrives as small deltas with `ctrlKey` set.
      const pixels = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 5 : 1);
      zoomBy(Math.exp(-clamp(pixels, -300, 300) / 400), [event.clientX, event.clientY]);
    },
    dblclick: (event) => zoomBy(2.5, [event.clientX, event.clientY]),
    keydown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in PAN_KEYS) panBy(PAN_KEYS[event.key].map((direction) => direction * 80));
      else if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
      else return;
      event.preventDefault();
    },
  };
  for (const [name, listener] of Object.entries(listeners)) svg.addEventListener(name, listener, { passive: false });
  svg.addEventListener("click", (event) => dragDistance > DRAG_THRESHOLD_PIXELS && event.stopPropagation(), {
    capture: true,
  });
  new ResizeObserver(() => setView()).observe(svg);
  setView();
  return { zoomBy, zoomToArea, isZoomed: () => zoom > 1 };
}
