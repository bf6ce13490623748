// The page's state is its URL query. Every control changes the URL, and the page is rendered from it.
var acop = { renderers: [] };
{
  const PARAMETER_ORDER = ["board", "metric", "variant", "tab", "a", "b", "page", "region"];
  const DEPENDENT_PARAMETERS = {
    board: ["a", "b", "page", "region"],
    a: ["page", "region"],
    b: ["page", "region"],
    page: ["region"],
  };
  const queryAll = (selector) => [...document.querySelectorAll(selector)];
  const getQueryParameters = () => Object.fromEntries(new URLSearchParams(location.search));
  const getOptions = (key) =>
    key === "tab"
      ? queryAll("[data-tab][role=tab]").map((tab) => tab.dataset.tab)
      : queryAll(`input[data-key=${key}]`).map((input) => input.value);
  const findOption = (key, value) => getOptions(key).find((option) => option.toLowerCase() === value?.toLowerCase());
  const FIXED_CHOICES = PARAMETER_ORDER.slice(0, 4);
  let lastBoard;

  // Returns the query parameters. A missing or unknown choice defaults to its first option.
  acop.getView = () => {
    const view = getQueryParameters();
    for (const key of FIXED_CHOICES) view[key] = findOption(key, view[key]) ?? getOptions(key)[0];
    return view;
  };

  // Preserves other parameters, such as Gradio's __theme and a private Space's signature.
  function buildQueryString(view) {
    const keys = [...PARAMETER_ORDER, ...Object.keys(view).filter((key) => !PARAMETER_ORDER.includes(key))];
    return `?${new URLSearchParams(keys.filter((key) => view[key]).map((key) => [key, view[key]]))}`;
  }

  // `replaceHistory` is for changes that the user did not make, which must not add a history entry.
  acop.updateView = (changes, replaceHistory = false) => {
    const view = acop.getView();
    if (!replaceHistory) for (const key in changes) for (const dependentKey of DEPENDENT_PARAMETERS[key] ?? []) delete view[dependentKey];
    const queryString = buildQueryString({ ...view, ...changes });
    if (queryString === location.search) return;
    if (changes.tab === "submit" && !window.gradio_config) return location.assign(queryString);
    history[replaceHistory ? "replaceState" : "pushState"](null, "", queryString);
    // On the Hub, a static Space's iframe may update the URL of its parent page.
    if (parent !== window) parent.postMessage({ queryString }, "https://huggingface.co");
    acop.renderPage();
  };

  acop.renderPage = () => {
    const view = acop.getView();
    if (!view.tab) return; // Gradio has not rendered the page yet
    if (view.tab === "submit" && !window.gradio_config) return location.reload();
    document.documentElement.dataset.tab = view.tab;
    for (const input of queryAll("input[data-key]")) input.checked = input.value === view[input.dataset.key];
    for (const tab of queryAll("[data-tab][role=tab]")) tab.ariaSelected = tab.dataset.tab === view.tab;
    for (const section of queryAll("[data-tabs]")) section.hidden = !section.dataset.tabs.split(" ").includes(view.tab);
    const permalinkParameters = Object.fromEntries(PARAMETER_ORDER.map((key) => [key, view[key]]));
    document.getElementById("permalink").href = buildQueryString(permalinkParameters);
    const query = getQueryParameters();
    const unknownKey = FIXED_CHOICES.find((key) => query[key] && !findOption(key, query[key]));
    const note = document.getElementById("unknown");
    note.hidden = !unknownKey;
    if (unknownKey) note.firstChild.textContent = `There is no ${unknownKey} “${query[unknownKey]}” here, so this is “${view[unknownKey]}”.`;
    if (lastBoard && lastBoard !== view.board) dispatchEvent(new Event("acop-check"));
    lastBoard = view.board;
    for (const renderer of acop.renderers) renderer(view);
  };

  addEventListener("change", ({ target }) => target.dataset.key && acop.updateView({ [target.dataset.key]: target.value }));
  addEventListener("click", (event) => {
    const link = event.target.closest(".acop a[href^='?']:not([target])");
    if (!link) return;
    const changes = Object.fromEntries(new URLSearchParams(link.search));
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    acop.updateView(changes);
  });
  for (const type of ["popstate", "DOMContentLoaded", "pageshow"]) addEventListener(type, acop.renderPage);
  const theme = getQueryParameters().__theme;
  if (["light", "dark"].includes(theme)) document.documentElement.style.colorScheme = theme;
  // Gradio's page disables scrolling of a Space's iframe, so the other pages enable it again.
  if (parent !== window && !window.gradio_config) parent.postMessage({ type: "SET_SCROLLING", enabled: true }, "*");
}
