// Fetches each visible pane's HTML for the current URL, and polls for changes. A static board has no panes.
{
  const RETRY_SECONDS = 2;
  const states = new WeakMap();

  function getPaneUrl(pane) {
    const view = acop.getView();
    const parameters = new URLSearchParams(pane.dataset.fixed);
    for (const key of pane.dataset.keys.split(" ")) if (view[key]) parameters.set(key, view[key]);
    return `pane/${pane.dataset.pane}?${parameters}`;
  }

  function replaceContent(pane, html) {
    const focusedId = pane.contains(document.activeElement) && document.activeElement.id;
    pane.innerHTML = html;
    if (focusedId) document.getElementById(focusedId)?.focus({ preventScroll: true });
    acop.updateTables();
  }

  // Writes the server's default selections, such as the page with the largest difference, to the URL.
  function pinSelections(pane, state) {
    const selects = [...pane.querySelectorAll("select[data-key]")].filter((select) => select.value);
    if (!selects.length) return;
    state.isPinning = true;
    acop.updateView(Object.fromEntries(selects.map((select) => [select.dataset.key, select.value])), true);
    Object.assign(state, { isPinning: false, url: getPaneUrl(pane) });
  }

  async function loadPane(pane, url) {
    const state = { url, html: states.get(pane)?.html, nextFetchTime: Infinity };
    pane.ariaBusy = states.get(pane)?.url !== url || pane.ariaBusy;
    states.set(pane, state);
    const html = await fetch(url).then((response) => (response.ok ? response.text() : null)).catch(() => null);
    if (states.get(pane) !== state || getPaneUrl(pane) !== url) return void (state.nextFetchTime = 0);
    document.getElementById("offline").hidden = html !== null;
    state.nextFetchTime = Date.now() + 1000 * (html === null ? RETRY_SECONDS : Number(pane.dataset.seconds) || Infinity);
    if (html === null) return;
    if (html !== state.html || pane.ariaBusy === "true") replaceContent(pane, (state.html = html));
    pane.ariaBusy = null;
    pinSelections(pane, state);
    updatePanes();
  }

  function updatePanes() {
    if (document.hidden || !acop.getView().tab) return;
    for (const pane of document.querySelectorAll("[data-pane]")) {
      const [state, url] = [states.get(pane), getPaneUrl(pane)];
      const isParentLoading = pane.parentElement.closest("[data-pane][aria-busy=true]");
      if (state?.isPinning || isParentLoading) continue;
      if (pane.closest("[hidden]") || (pane.closest("#submit") && acop.getView().tab !== "submit")) {
        if (state && Number(pane.dataset.seconds)) state.nextFetchTime = 0;
      } else if (state?.url !== url || state.nextFetchTime <= Date.now()) loadPane(pane, url);
    }
  }

  acop.reloadPanes = () => {
    for (const pane of document.querySelectorAll("#submit [data-pane]")) if (states.has(pane)) states.get(pane).nextFetchTime = 0;
    updatePanes();
  };
  acop.renderers.push(updatePanes);
  setInterval(updatePanes, 250);
}
