const TOP_ROWS = 20;
const BY_NAME = -1;
const AS_GIVEN = -2;

function tableSection(table) {
  const section = element("section", "", { id: table.heading.toLowerCase().replace(/\W+/g, "-") });
  const controls = element("div", "", { className: "controls" });
  controls.append(element("h2", table.heading));
  section.append(controls);
  if (table.note) section.append(element("p", table.note, { className: "note" }));
  if (table.rows.length === 0) {
    section.append(element("p", table.whyEmpty, { className: "muted" }));
    return section;
  }

  let sortBy = table.rankedBy ?? AS_GIVEN, descending = !table.ascending;
  const filter = element("input", "", { type: "search", placeholder: "Filter by name", oninput: fill });
  const showAll = element("input", "", { type: "checkbox", onchange: fill });
  const showAllLabel = element("label", ` All ${table.rows.length} rows`);
  showAllLabel.prepend(showAll);
  controls.append(filter, showAllLabel);

  const grid = section.appendChild(element("div", "", { className: "scrolls" })).appendChild(element("table"));
  grid.style.minWidth = 280 + 84 * table.headings.length + "px";
  const headers = [{ title: table.title, explanation: "" }, ...table.headings].map((heading, index) => {
    const sort = () => {
      descending = sortBy === index - 1 ? !descending : index > 0;
      sortBy = index - 1;
      fill();
    };
    return element("th", heading.title, {
      title: heading.explanation, tabIndex: 0, onclick: sort, onkeydown: (event) => event.key === "Enter" && sort(),
    });
  });
  grid.createTHead().insertRow().append(...headers);
  const body = grid.createTBody();
  const largest = table.headings.map((_, i) => table.rows.reduce((most, row) => Math.max(most, row.cells[i][0]), 1));

  function fill() {
    const compare = (a, b) =>
      (sortBy === AS_GIVEN ? 0 : sortBy === BY_NAME ? a.name.localeCompare(b.name) : a.cells[sortBy][0] - b.cells[sortBy][0]);
    const rows = table.rows
      .filter((row) => (row.full + "\n" + row.name).toLowerCase().includes(filter.value.toLowerCase()))
      .sort((a, b) => (descending ? compare(b, a) : compare(a, b)));
    headers.forEach((header, i) => header.setAttribute("aria-sort", i - 1 !== sortBy ? "none" : descending ? "descending" : "ascending"));
    body.replaceChildren();
    for (const row of showAll.checked ? rows : rows.slice(0, TOP_ROWS)) {
      const line = body.insertRow();
      line.append(element("td", row.name, { title: row.full }));
      row.cells.forEach(([value, text], i) => {
        const cell = line.appendChild(element("td", text));
        if (table.headings[i].bars) cell.style.setProperty("--share", Math.max(0, value) / largest[i]);
      });
    }
  }
  fill();
  return section;
}
