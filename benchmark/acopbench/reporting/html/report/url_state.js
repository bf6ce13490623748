// The URL fragment holds all view state, so that any view can be shared, reloaded and reached with Back.
//
// Fields: `variant`; `find`, `sort` and `order` for the page table; `examples` and `of` for an example list; `page`,
// `metric`, `region`, `at` and `diff` for the page view.

const PERSISTENT_FIELDS = ["variant", "find", "sort", "order"];

const getUrlState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const getPersistentState = () => Object.fromEntries(PERSISTENT_FIELDS.map((name) => [name, getUrlState()[name]]));

function buildHash(fields) {
  const entries = Object.entries(fields).filter(([name, value]) => value != null && !(name === "find" && !value));
  return `#${new URLSearchParams(entries).toString() || "all"}`;
}

function getCurrentVariant() {
  const { variant } = getUrlState();
  return Object.hasOwn(DATA.variants, variant) ? variant : (DATA.variant ?? "unfiltered");
}

/** Links omit PERSISTENT_FIELDS: the router adds their current values on click. */
const buildPageLink = (page, extraFields) => buildHash({ page, ...extraFields });
const buildExamplesLink = (examples, of, variant) => buildHash({ examples, of, variant });

/** Merges `fields` into the URL fragment without adding a history entry. */
function updateUrlState(fields) {
  history.replaceState(history.state, "", buildHash({ ...getUrlState(), all: null, ...fields }));
}

/**
 * Calls `render` on every navigation. Returns `closeView`, which goes back to the view that opened the current one.
 * Opening a view pushes one history entry and closing pops it.
 */
function startRouter(render) {
  let pendingFields = null;
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const fields = Object.fromEntries(new URLSearchParams(link.getAttribute("href").slice(1)));
    const persistentState = getPersistentState();
    history.pushState(
      { openedWith: fields.variant ?? persistentState.variant ?? null },
      "",
      buildHash({ ...persistentState, ...fields }),
    );
    render(link);
  });
  addEventListener("popstate", () => {
    if (pendingFields) updateUrlState(pendingFields);
    pendingFields = null;
    render();
  });
  history.scrollRestoration = "manual";
  return function closeView() {
    const { variant = null } = getUrlState();
    if (history.state) {
      pendingFields = variant === history.state.openedWith ? null : { variant };
      return history.back();
    }
    history.replaceState(null, "", buildHash(getPersistentState()));
    render();
  };
}
