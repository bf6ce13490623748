// Each page's data is a script in report_files/, because a report opened from file:// cannot fetch JSON.

const FILE_STEMS = new Map(DATA.stems);
const MISSING_FILES_MESSAGE = "The pages' data was not found. Keep the report_files directory beside report.html.";

/** Resolves to one page per system, or to undefined if the file is missing or invalid. */
function loadPage(name) {
  return new Promise((resolve) => {
    const handleCompletion = () => {
      script.remove();
      resolve(script.page && [script.page].flat());
    };
    const src = `report_files/${encodeURIComponent(FILE_STEMS.get(name) ?? name)}.js`;
    const script = createElement("script", {
      src,
      charset: "utf-8",
      onload: handleCompletion,
      onerror: handleCompletion,
    });
    document.head.append(script);
  });
}
