// Entry point of the page view in an iframe. The host and the view exchange the variant and region by postMessage.

const MESSAGE_TYPE = "acopbench:view";
const state = { variant: DATA.variant, region: DATA.region };
const scoredPages = selectMetricRegions(
  DATA.views.map(([, page]) => page),
  DATA.metric,
);
const view = createPageView(scoredPages, (region) => notifyHost({ region }));
const filterContainer = createElement("div");

function notifyHost(change) {
  parent.postMessage({ type: MESSAGE_TYPE, ...Object.assign(state, change) }, "*");
}

function renderState(change) {
  Object.assign(state, change);
  if (!Object.hasOwn(DATA.variants, state.variant)) state.variant = "unfiltered";
  const selectVariant = (variant) => {
    view.render(Object.assign(state, { variant }));
    notifyHost({ region: view.getRegionId() ?? null });
  };
  setChildren(filterContainer, createVariantSelect(state.variant, selectVariant));
  view.render(state);
}

const systemHeadings = DATA.views.map(([title], system) =>
  createElement("h2.key", {}, DATA.views.length > 1 && createSystemBadge(system), title),
);
document.title = DATA.views[0][1].name;
document.body.append(
  createElement(
    "main.embedded",
    {},
    createElement("div.tools", {}, createElement("div.systems", {}, systemHeadings), filterContainer),
    view.node,
  ),
);
renderState({});
addEventListener("keydown", view.handleKeyDown);
addEventListener("message", ({ source, data }) => {
  if (source === parent && parent !== window && data?.type === MESSAGE_TYPE) {
    renderState({ variant: data.variant ?? state.variant, region: data.region });
  }
});
