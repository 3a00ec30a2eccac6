// Every result, in a table that sorts and filters. The server sends one page of it at a time.

import DataTable from "./vendor/datatables/dataTables.min.mjs";
import { campaignUrl, download, get, keepCurrent } from "./api.js";
import { jobDialog, openJob } from "./job.js";
import { namesOf } from "./recipe.js";
import { Preview } from "./preview.js";
import { Activity, choice, debounced, draw, field, html, ifWriting, remembered, show, shown, unlessFocused } from "./view.js";

const PAGE_LENGTH = 25;

const filters = remembered("filters", { search: "", status: "", within: "", low: "", high: "" });
const holder = Object.assign(document.createElement("div"), { id: "results" });
const reading = new Activity();
const exporting = new Activity();
const importing = new Preview("/import", () => reload());
let header = [];
let statuses = {};
let names = {};
let problem = null;
let grid = null;

const reload = (toFirstPage = false) => grid?.ajax.reload(null, toFirstPage);
const filterSoon = debounced(() => reload(true), 200);
const escaped = DataTable.util.escapeHtml;

/** Where one of our own columns is. The user may have one of the same name before it. */
function ours(name) {
  const plain = header.map((one) => one.replace(/_+$/, ""));
  return plain.indexOf(name, plain.lastIndexOf("generation"));
}

/** The status, the well and the results come first, so that they are on the screen. */
function shownHeader() {
  const results = problem.objectives.map(({ name }) => header.indexOf(name));
  const first = [0, ours("status"), ours("well"), ...results].filter((column) => column >= 0);
  return [...new Set([...first, ...header.keys()])].map((column) => header[column]).filter(Boolean);
}

function fetchPage({ draw: serial, start, length, order: [order] = [] }, deliver) {
  const query = { ...filters, offset: start, limit: length, sort: shownHeader()[order?.column], descending: order?.dir === "desc" };
  reading.run("", async () => {
    const page = await get("/rows", query);
    ({ statuses, names } = page);
    if (String(page.header) !== String(header)) return build(page);
    deliver({ draw: serial, data: page.rows, recordsTotal: page.total, recordsFiltered: page.matching });
  });
}

function build(page) {
  // A correction can add a column, and the rows then stay in their order.
  const sorted = (grid?.order() ?? []).map(([column, direction]) => [shownHeader()[column], direction]);
  header = page.header;
  if (!header.includes(filters.within)) filters.within = "";
  const order = sorted.map(([name, direction]) => [shownHeader().indexOf(name), direction]).filter(([column, direction]) => column >= 0 && direction);
  grid?.destroy(true);
  holder.replaceChildren(Object.assign(document.createElement("table"), { className: "compact hover row-border" }));
  const cell = (value) => escaped(String(shown(value)));
  const opener = (id) => `<button class="link" data-job="${escaped(id)}">${escaped(names[id] ?? id)}</button>`;
  grid = new DataTable(holder.firstChild, {
    columns: shownHeader().map((name, column) => ({ data: header.indexOf(name), title: escaped(name), render: column ? cell : opener, type: "string" })),
    serverSide: true,
    ajax: fetchPage,
    order,
    ordering: { multi: false },
    searching: false,
    autoWidth: false,
    pageLength: PAGE_LENGTH,
    layout: { topStart: null, topEnd: null, bottomStart: ["info", "pageLength"], bottomEnd: { paging: { buttons: 5 } } },
    language: { emptyTable: "There are no results yet.", zeroRecords: "No result matches.", entries: { _: "rows", 1: "row" } },
  });
  Object.assign(holder.querySelector("table").parentElement, { tabIndex: 0 }).classList.add("scroll");
}

holder.onclick = ({ target }) => {
  if (!target.dataset.job) return;
  const row = grid.row(target.closest("tr")).data();
  const source = row[ours("source")];
  openJob(target.dataset.job, () => reload(), source ? { name: source, excluded: row[ours("status")] === "excluded" } : null);
};

function setFilter(key, value) {
  filters[key] = value;
  draw();
  filterSoon();
}

const limit = (key, label) => field(label, html`<input type="number" step="any" ?disabled=${!filters.within} .value=${unlessFocused(filters[key])} @input=${({ target }) => setFilter(key, target.value)} />`);
const exportAs = (format) => exporting.run("Writing the file", async () => void (await download(`${campaignUrl()}/export`, { query: { format } })));

show(() => {
  const counted = Object.entries({ ...(filters.status && { [filters.status]: 0 }), ...statuses }).map(([status, count]) => [status, `${status} (${count.toLocaleString("en")})`]);
  return html`<section>
      <h2>Results</h2>
      <p class="soft">Click an id to correct, exclude or confirm that result, and to see its revisions and files.</p>
      <div class="controls">
        ${field("Search", html`<input type="search" maxlength="200" .value=${unlessFocused(filters.search)} @input=${({ target }) => setFilter("search", target.value)} />`)}
        ${field("Status", choice([["", "any"], ...counted], filters.status, (status) => setFilter("status", status)))}
        ${field("Limit a column", choice([["", "none"], ...header.slice(1)], filters.within, (name) => setFilter("within", name)))}
        ${limit("low", "From")} ${limit("high", "To")}
      </div>
      ${reading.view()} ${holder}
      <div class="controls">
        <button class="quiet" @click=${() => exportAs("xlsx")}>Export all as xlsx</button>
        <button class="quiet" @click=${() => exportAs("csv")}>Export all as CSV</button>
      </div>
      ${exporting.view()}
    </section>
    ${ifWriting(html`<section>
      <h2>Import earlier results</h2>
      <p class="soft">A table with a column for each variable and for a result. They cost no budget.</p>
      ${importing.uploadControls("Table", problem ? [...problem.objectives.filter((one) => !one.formula).map(({ name }) => name), ...problem.variables.flatMap(namesOf)] : [], "Column of plates or days")}
      ${importing.view()}
    </section>`)}
    ${jobDialog()}`;
});
keepCurrent(async () => {
  const [written, page] = await Promise.all([get("/problem/written"), grid ? null : get("/rows", { limit: 1 })]);
  const isRebuilt = page || String(written.problem.objectives.map(({ name }) => name)) !== String(problem.objectives.map(({ name }) => name));
  problem = written.problem;
  if (isRebuilt) build(page ?? { header });
  else reload();
});
