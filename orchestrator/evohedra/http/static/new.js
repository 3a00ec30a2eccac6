// A new campaign: from a table of earlier experiments, from a problem file, or from nothing.

import { Refusal, campaignUrl, pageUrl, read, request, settings } from "./api.js";
import { ProblemForm } from "./form.js";
import { DECIMAL_MARKS, ENCODINGS, fileInput } from "./preview.js";
import { Activity, choice, draw, field, html, nothing, plural, show } from "./view.js";

const ROLES = [["maximize", "make it high"], ["minimize", "make it low"], ["result", "only record it"], ["variable", "I set it"], ["ignore", "leave it out"]];
const REVIEW_URL = "/v1/problems/review";

const reading = new Activity();
const creating = new Activity();
const readAs = { encoding: "", decimal: "" };
let table = null;
let roles = {};
let draft = null;
let form = null;
let columnOf = new Map();
let created = null;
let groups = settings.worksIn;
let group = groups.length === 1 ? groups[0] : "";

const withTable = (query) => ({ method: "POST", body: table.body, query: { ...readAs, file: table.name, ...query } });

const redraft = () =>
  reading.run("Reading the table", async (isLatest) => {
    const columns = Object.groupBy(Object.keys(roles), (column) => roles[column]);
    const found = await (await request("/v1/problems/draft", withTable(columns))).json();
    if (!isLatest()) return;
    const items = [...found.problem.objectives, ...found.problem.variables];
    const reasons = new Map(found.problem.variables.map((one) => [one, found.guesses.find((guess) => guess.variable === one.name).reason]));
    // What the user has typed in the parts that a table says nothing about is kept.
    const { name, constraints, derived, search } = draft ? form.problem : found.problem;
    draft = found;
    columnOf = new Map(items.filter((item) => !item.components).map((item) => [item, item.name]));
    form = new ProblemForm({ ...found.problem, name, constraints, derived, search }, REVIEW_URL, reasons);
  });

function startFrom(problem) {
  table = draft = null;
  form = new ProblemForm(problem, REVIEW_URL);
  draw();
}

function fromTable(file) {
  [table, roles, draft, form] = [file, {}, null, null];
  redraft();
}

const fromFile = (file) =>
  reading.run("Reading the file", async () => {
    startFrom(await (await request("/v1/problems/read", { method: "POST", body: file.body, query: { file: file.name } })).json());
  });

const fromNothing = () => startFrom({ name: "my-campaign", objectives: [{ name: "yield", goal: "maximize" }], variables: [{ name: "temperature", type: "continuous", bounds: [20, 120], step: 5 }], search: { batch: 8 } });

function setRole(column, role) {
  // A guessed goal that is still shown stays one, unless the user has named another.
  const guessed = draft.guesses.find((guess) => guess.role === "maximize" && guess.is_question);
  if (guessed && !["maximize", "minimize"].includes(role)) roles[guessed.column] = "maximize";
  roles[column] = role;
  redraft();
}

function guesses() {
  const row = (guess) => {
    const options = guess.role === "descriptor" ? [["descriptor", "describes a label"], ...ROLES] : ROLES;
    return html`<tr>
      <th scope="row">${guess.column}</th>
      <td><label><span class="unseen">${guess.column} is</span>${choice(options, guess.role, (role) => setRole(guess.column, role))}</label></td>
      <td class="why">${guess.is_question ? html`<b>Please check:</b> ` : nothing}${guess.reason}</td>
    </tr>`;
  };
  return html`<section id="columns">
    <h2>The columns of ${table.name}</h2>
    <p class="soft">From ${plural(draft.rows, "row")}. Say which column to improve first: a change here drafts the results and variables below anew.</p>
    <div class="scroll" tabindex="0">
      <table class="grid">
        <thead><tr><th scope="col">Column</th><th scope="col">What to do with it</th><th scope="col">Why</th></tr></thead>
        <tbody>${draft.guesses.map(row)}</tbody>
      </table>
    </div>
    ${draft.notes.map((note) => html`<p class="soft">Note: ${note}.</p>`)}
  </section>`;
}

function goToPlate(greeting) {
  sessionStorage.setItem("evohedra created", greeting);
  location.href = pageUrl("plate", created.fullName);
}

async function importRows(skipBad) {
  const wording = { remedies: { "skip-bad": "Mend these cells, or choose “Skip bad rows” to store the other rows." } };
  const items = [...form.problem.objectives, ...form.problem.variables];
  const map = items.filter((item) => columnOf.has(item) && columnOf.get(item) !== item.name).map((item) => `${item.name}=${columnOf.get(item)}`);
  try {
    const receipt = await (await request(`${campaignUrl(created.key)}/import`, { ...withTable({ map, skip_bad: skipBad }), stores: true, wording })).json();
    goToPlate([`Created, with the rows of ${table.name}: ${receipt.summary}.`, ...receipt.warnings, ...receipt.notes.map((note) => `Note: ${note}.`)].join("\n"));
  } catch (error) {
    throw new Refusal(`${created.fullName} is created, but its table was not imported.\n${error.message}`);
  }
}

const create = () =>
  creating.once("Creating it", async () => {
    if (reading.busy || !(await form.check())) {
      document.querySelector(".mistake")?.scrollIntoView({ block: "center" });
      throw new Refusal(form.checking.message || "Mend what is marked in red first. Nothing was stored.");
    }
    const status = await (await request("/v1/campaigns", { method: "POST", json: form.problem, query: { group }, stores: true })).json();
    const fullName = status.group ? `${status.group}:${status.name}` : status.name;
    created = { fullName, key: (await read(`/v1/campaigns/${encodeURIComponent(fullName)}/names`)).key };
    const hasResults = draft?.guesses.some((guess) => ["maximize", "minimize"].includes(guess.role));
    return hasResults ? importRows(false) : goToPlate("Created.");
  });

const setReading = (key) => (value) => {
  readAs[key] = value;
  if (table) redraft();
};

const groupField = () => (groups.length > 1 || (groups.length && !settings.worksIn.length) ? field("Group", choice([["", settings.worksIn.length ? "choose one" : "none"], ...groups], group, (name) => (group = name))) : nothing);

const start = () => html`<section>
  <h2>Start from</h2>
  <div class="controls">
    ${field("A table of earlier experiments (xlsx, CSV, ods)", fileInput(fromTable))}
    ${table ? [field("Encoding", choice(ENCODINGS, readAs.encoding, setReading("encoding"))), field("Decimal mark", choice(DECIMAL_MARKS, readAs.decimal, setReading("decimal")))] : nothing}
  </div>
  <div class="controls">${field("A problem file", fileInput(fromFile))} <button class="quiet" @click=${fromNothing}>Start from nothing</button></div>
  ${reading.view()}
</section>`;

const finish = () => html`<section>
  <div class="controls">
    ${created
      ? html`<button @click=${() => creating.once("Importing", () => importRows(true))}>Skip bad rows</button>
          <button class="quiet" @click=${() => goToPlate("Created. You can import the table under “Results”.")}>Go on without the table</button>`
      : html`<button @click=${create}>Create it and get the first plate</button>`}
    ${form.downloadButton()}
  </div>
  ${creating.view()}
</section>`;

show(() => html`${start()} ${draft ? guesses() : nothing} ${form ? [form.view(() => html`<section><div class="controls from-top">${form.nameField()} ${groupField()}</div></section>`), finish()] : nothing}`);
if (settings.isAdmin) groups = (await read("/v1/groups").catch(() => [])).map((one) => one.name);
draw();
