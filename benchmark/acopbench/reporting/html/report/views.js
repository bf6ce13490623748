// Renders the view that the URL selects: the overview, an example list or a page.

const EXAMPLE_BATCH_SIZE = 24;

/**
 * `report` has `pages`, `title`, `subtitle` (for the other views), `header`, `footer`, and `createOverview(variant)`,
 * which returns the overview's `nodes` and page `table`.
 */
function startReport(report) {
  const results = createElement("div.results");
  const filterContainer = createElement("div.filters.tools");
  const overview = createElement("main.report", {}, report.header, filterContainer, results, report.footer);
  const [examplesScreen, pageScreen] = [
    createElement("main.screen.examples-screen"),
    createElement("main.screen.page-screen"),
  ];
  const scrollStates = new Map(); // per screen: the scroll position and the last link followed
  let [table, view, currentScreen, overviewHash, examplesHash] = [];

  function renderOverview() {
    const variant = getCurrentVariant();
    const content = report.createOverview(variant);
    table = content.table;
    setChildren(results, content.nodes, table.node);
  }
  /** Renders the overview again only if the URL was changed by something other than its own controls. */
  function refreshOverview() {
    if (overviewHash === buildHash(getPersistentState())) return;
    const selectVariant = (variant) => {
      updateUrlState({ variant });
      renderOverview();
    };
    const onclick = () => {
      table.node.scrollIntoView();
      table.node.querySelector("input").focus({ preventScroll: true });
    };
    const pagesButton = createElement("button", { onclick }, "Pages and search ↓");
    const variants = Object.entries(DATA.variants);
    setChildren(
      filterContainer,
      variants.length > 1 && createToggleGroup("Filter", variants, getCurrentVariant(), selectVariant),
      pagesButton,
    );
    renderOverview();
    overviewHash = buildHash(getPersistentState());
  }
  function createTopBar(title, ...tools) {
    const back = createElement("button", { onclick: closeView }, "‹ Back");
    const heading = createElement(
      "div",
      {},
      createElement("h1", { tabindex: -1 }, title),
      createElement("p.note", {}, report.subtitle),
    );
    return createElement("div.top-bar", {}, back, heading, createElement("div.tools", {}, tools));
  }
  function renderExamples({ examples: name, of = "" }) {
    const [kind, variant] = [getExampleKind(name), getCurrentVariant()];
    if (examplesHash === location.hash) return;
    examplesHash = location.hash;
    if (!kind)
      return setChildren(
        examplesScreen,
        createTopBar("No such examples"),
        createElement("p.notice", {}, `This report has no examples of “${name}”.`),
      );
    const selectVariant = (selected) => {
      updateUrlState({ variant: selected });
      renderExamples(getUrlState());
    };
    const list = createExampleList(kind, of, variant, table.getAllNames(), EXAMPLE_BATCH_SIZE);
    setChildren(examplesScreen, createTopBar(kind.getTitle(of), createVariantSelect(variant, selectVariant)), list);
  }
  function createPageTools(name, pages) {
    const names = table.getVisibleNames().includes(name) ? table.getVisibleNames() : table.getAllNames();
    const index = names.indexOf(name);
    function createNavigationButton(label, icon, page) {
      const button = createIconButton(label, icon, async () => {
        updateUrlState({ page, region: null, at: null, diff: null });
        await renderRoute();
        pageScreen.querySelector(`[aria-label="${label}"]:enabled`)?.focus();
      });
      button.disabled = page === undefined;
      return button;
    }
    const selectVariant = (variant) => {
      view?.render({ variant, region: view.getRegionId() });
      updateUrlState({ variant, region: view?.getRegionId(), at: null, diff: null });
    };
    const metrics = getRegionMetrics(pages).map((metric) => [metric.name, metric.title]);
    const selectMetric = (metric) => {
      updateUrlState({ metric, at: null, diff: null });
      renderRoute();
    };
    return [
      createSelect("Diff of", metrics, pages[0].metric, selectMetric),
      createVariantSelect(getCurrentVariant(), selectVariant),
      createElement("span.note.no-print", {}, `${formatCount(index + 1)} of ${formatCount(names.length)}`),
      createNavigationButton("Previous page", "‹", names[index - 1]),
      createNavigationButton("Next page", "›", names[index + 1]),
    ];
  }
  function renderPage(name, pages) {
    if (!pages) {
      const isKnown = report.pages.some((page) => page.page_name === name);
      const message = isKnown ? MISSING_FILES_MESSAGE : `This report has no page named “${name}”.`;
      return setChildren(pageScreen, createTopBar(name), createElement("p.notice", {}, message));
    }
    view = createPageView(pages, (region) => updateUrlState({ region, at: null, diff: null }));
    setChildren(pageScreen, createTopBar(name, createPageTools(name, pages)), view.node);
  }

  /** `link` is the clicked link, for a forward navigation. */
  async function renderRoute(link) {
    const [state, hash] = [getUrlState(), location.hash];
    if (currentScreen) scrollStates.set(currentScreen, { top: scrollY, link });
    const pages = report.pages.some((page) => page.page_name === state.page) && (await loadPage(state.page));
    if (hash !== location.hash) return;
    const screen = state.page != null ? pageScreen : state.examples != null ? examplesScreen : overview;
    if (screen === overview || !table) refreshOverview();
    view = null;
    if (screen === pageScreen) renderPage(state.page, pages && selectMetricRegions(pages, state.metric));
    else setChildren(pageScreen);
    if (screen === examplesScreen) renderExamples(state);
    for (const other of [overview, examplesScreen, pageScreen]) other.hidden = other !== screen;
    document.title = [state.page, report.title, "acopbench"].filter(Boolean).join(" · ");

    const scrollState = link || screen === pageScreen ? {} : (scrollStates.get(screen) ?? {});
    (scrollState.link?.isConnected ? scrollState.link : screen.querySelector("h1")).focus({ preventScroll: true });
    scrollTo(0, scrollState.top ?? 0);
    currentScreen = screen;
    view?.render({ ...state, variant: getCurrentVariant() });
  }

  for (const type of ["click", "input"])
    overview.addEventListener(type, () => (overviewHash = buildHash(getPersistentState())));
  const closeView = startRouter(renderRoute);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && currentScreen !== overview) closeView();
    else view?.handleKeyDown(event);
  });
  document.body.append(overview, examplesScreen, pageScreen);
  overview.hidden = examplesScreen.hidden = pageScreen.hidden = true;
  renderRoute();
}
