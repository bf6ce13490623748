// Filters and sorts the rankings, and exports the visible rows as CSV. The filter and sort order persist across tables.
{
  let searchText = "";
  let sortState = { column: null, sign: 1 };
  const foldText = (text) => text.normalize("NFKC").toLowerCase();

  function filterAndSortRows(section) {
    const table = section.querySelector("table");
    const [body] = table.tBodies;
    const input = section.querySelector("input");
    if (input.value !== searchText) input.value = searchText;
    const searchTerms = foldText(searchText).split(/\s+/);
    const plotRows = new Map([...section.querySelectorAll(".plot [data-id]")].map((plotRow) => [plotRow.dataset.id, plotRow]));
    for (const row of body.rows) {
      const text = foldText(row.cells[1].textContent);
      row.hidden = !searchTerms.every((word) => text.includes(word));
      plotRows.get(row.dataset.id)?.toggleAttribute("hidden", row.hidden);
    }
    const headings = [...table.tHead.rows[0].cells];
    const heading = headings.find((cell) => cell.dataset.column === sortState.column);
    for (const cell of headings) cell.ariaSort = cell !== heading ? null : sortState.sign > 0 ? "ascending" : "descending";
    if (!heading) return;
    const compareValues = heading.matches(".text") ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const getValue = (row) => row.cells[heading.cellIndex].dataset.value;
    // Empty cells sort last in both directions.
    body.append(...[...body.rows].sort((a, b) => !getValue(a) - !getValue(b) || sortState.sign * compareValues(getValue(a), getValue(b))));
  }

  function createCsvBlob(table) {
    const lines = [table, ...table.querySelectorAll("tbody tr:not([hidden])")].map((element) => `${element.dataset.csv}\r\n`);
    return new Blob(["\ufeff", ...lines], { type: "text/csv" }); // without the BOM, Excel misreads UTF-8
  }

  acop.updateTables = () => [...document.querySelectorAll(".ranking")].filter((section) => section.offsetParent).forEach(filterAndSortRows);

  acop.renderers.push((view) => {
    for (const table of document.querySelectorAll("[data-dataset]")) {
      const { dataset, metric, variant } = table.dataset;
      table.hidden = dataset !== view.board || metric !== view.metric || variant !== view.variant;
    }
    acop.updateTables();
  });
  addEventListener("input", ({ target }) => {
    if (!target.closest(".ranking")) return;
    searchText = target.value;
    acop.updateTables();
  });
  addEventListener("click", ({ target }) => {
    const column = target.closest(".ranking thead th")?.dataset.column;
    if (column) {
      sortState = { column, sign: sortState.column === column ? -sortState.sign : 1 };
      acop.updateTables();
    } else if (target.matches(".ranking [download]")) {
      URL.revokeObjectURL(target.href);
      target.href = URL.createObjectURL(createCsvBlob(target.closest(".ranking").querySelector("table")));
    }
  });
}
