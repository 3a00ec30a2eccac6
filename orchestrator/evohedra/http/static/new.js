// A new campaign: from a table of earlier experiments, from a problem file, or from nothing.

import { pageUrl, read, request, settings } from "./api.js";
import { forget, keep, recall } from "./drafts.js";
import { fileInput, inBase64, readingControls } from "./files.js";
import { ProblemForm } from "./form.js";
import { identity, merged } from "./merging.js";
import { Activity, checkbox, choice, draw, field, html, nothing, plural, show } from "./view.js";

const ROLES = [["maximize", "make it high"], ["minimize", "make it low"], ["result", "only record it"], ["variable", "I set it"], ["ignore", "leave it out"]];
const NAMED_LISTS = ["objectives", "variables"];
const TEMPLATE = { name: "my-campaign", objectives: [{ name: "yield", goal: "maximize" }], variables: [{ name: "temperature", type: "continuous", bounds: [20, 120], step: 5 }], search: { batch: 8 } };
const WORDING = { remedies: { "map-column": "Give it a “Value in earlier results” under “More”, or untick “Import the rows”.", encoding: "Choose its “Encoding”, or save it as CSV UTF-8." } };

const reading = new Activity();
const choosing = new Activity();
const creating = new Activity();
const form = new ProblemForm("/v1/problems/review", false, save);
/** The roles that the server has not answered yet. */
const pending = new Map();
let drafting = Promise.resolve();
let groups = settings.worksIn;
let isDiscarding = false;
let table = null;

const fresh = () => ({
  readAs: { encoding: "", decimal: "", page: "" },
  roles: {},
  draft: null,
  // The edited parts whose columns have another role now, as drafted and as edited. They come back with the role.
  shelved: [],
  group: groups.length === 1 ? groups[0] : "",
  importsRows: true,
  skipsBad: false,
  plate: "",
});
let state = fresh();

function save(withFiles = false) {
  keep("new", { state, problem: form.problem, base: form.base });
  if (withFiles) keep("new files", { table, files: form.files });
}

function set(changes) {
  Object.assign(state, changes);
  save();
  draw();
}

function showReasons() {
  const { guesses = [], rules = [], problem } = state.draft ?? {};
  const ofVariables = guesses.filter((guess) => guess.variable).map((guess) => [guess.variable, guess.reason]);
  form.reasons = new Map([...ofVariables, ...rules.map((reason, index) => [JSON.stringify(problem.constraints[index]), `${reason}. Remove the rule if that can be made`])]);
}

/** Whatever the user has edited stays, and the rest becomes what the new start has. */
function startFrom(next, isRedraft = false) {
  let problem = next;
  if (form.problem) {
    const shelved = isRedraft ? state.shelved : [];
    const withShelved = (keys, version) => ({ ...keys, ...Object.fromEntries(NAMED_LISTS.map((key) => [key, [...keys[key], ...shelved.filter((one) => one.key === key).map((one) => one[version])]])) });
    const base = withShelved(form.base, "drafted");
    problem = structuredClone(merged(base, withShelved(form.problem, "edited"), next));
    state.shelved = [];
    for (const key of isRedraft ? NAMED_LISTS : []) {
      const draftedBefore = (part) => !next[key].some(({ name }) => name === identity(part)) && base[key].find(({ name }) => name === identity(part));
      state.shelved.push(...problem[key].filter(draftedBefore).map((edited) => ({ key, edited, drafted: draftedBefore(edited) })));
      problem[key] = problem[key].filter((part) => !draftedBefore(part));
    }
  }
  creating.clear();
  showReasons();
  form.load(problem, next);
  save(!isRedraft);
}

async function draftWith(roles, isRedraft) {
  const columns = Object.groupBy(Object.keys(roles), (column) => roles[column]);
  const asked = table;
  const draft = await (await request("/v1/problems/draft", { method: "POST", body: table.body, query: { ...state.readAs, file: table.name, ...columns }, wording: WORDING })).json();
  if (asked !== table) return;
  Object.assign(state, { roles, draft });
  startFrom(draft.problem, isRedraft);
}

/** One after another, so that each choice stands or falls alone. */
const inTurn = (activity, work) => (drafting = drafting.then(() => activity.run("Reading the table", async () => table && work())));
const redraft = () => inTurn(reading, () => draftWith(state.roles, Boolean(state.draft)));

function setRole(column, role) {
  pending.set(column, role);
  inTurn(choosing, async () => {
    try {
      await draftWith({ ...state.roles, [column]: role }, true);
    } finally {
      if (pending.get(column) === role) pending.delete(column);
    }
    // The column's own menu has the last word on its goal.
    const objective = form.problem.objectives.find((one) => identity(one) === state.draft.guesses.find((guess) => guess.column === column).objective);
    if (objective && objective.goal !== (role === "result" ? undefined : role)) {
      delete objective.value;
      if (role === "result") delete objective.goal;
      else objective.goal = role;
      form.changed();
    }
  });
}

function useTable(file) {
  table = file;
  choosing.clear();
  Object.assign(state, { roles: {}, draft: null, plate: "", readAs: fresh().readAs });
  save(true);
}

function fromTable(file) {
  useTable(file);
  redraft();
}

const fromFiles = (...files) =>
  reading.run("Reading the file", async () => {
    const file = files.find(({ name }) => /\.(toml|json)$/i.test(name)) ?? files[0];
    const problem = await (await request("/v1/problems/read", { method: "POST", body: file.body, query: { file: file.name } })).json();
    useTable(null);
    startFrom(problem);
    await form.addFiles(...files.filter((one) => one !== file));
  });

function fromNothing() {
  useTable(null);
  reading.clear();
  startFrom(TEMPLATE);
}

async function discard() {
  isDiscarding = !isDiscarding;
  if (isDiscarding) return draw();
  await forget("new", "new files");
  location.reload();
}

// Creating.

const hasResults = () => state.draft?.guesses.some((guess) => guess.objective);

/** The table's column for each name that the form has changed. */
function renamedColumns({ objectives, variables }) {
  const { guesses } = state.draft;
  const ofParts = (parts, key) => parts.map((part) => [part.name, guesses.find((guess) => guess[key] === identity(part))?.column]);
  const ofComponents = variables.flatMap(({ were = {} }) => Object.entries(were)).filter(([, old]) => guesses.some(({ column }) => column === old));
  const pairs = [...ofParts(objectives.filter((one) => !one.formula), "objective"), ...ofParts(variables.filter((one) => !one.components), "variable"), ...ofComponents];
  return Object.fromEntries(pairs.filter(([name, column]) => column && column !== name));
}

async function createWithRows(problem, query) {
  const how = Object.fromEntries(Object.entries({ ...state.readAs, plate: state.plate }).filter(([, value]) => value));
  const json = { problem, table: await inBase64(table), file: table.name, ...how, columns: renamedColumns(problem), skip_bad: state.skipsBad };
  const { status, receipt } = await (await request("/v1/campaigns-with-results", { method: "POST", json, query, stores: true, wording: WORDING })).json();
  const remarks = [...receipt.warnings, ...receipt.skipped.map((line) => `Skipped: ${line}`), ...receipt.notes.map((note) => `Note: ${note}.`)];
  return [status, [`Created, with the rows of ${table.name}: ${receipt.summary}.`, ...remarks].join("\n")];
}

const create = () =>
  creating.once("Creating it", async () => {
    await drafting;
    await form.requireSound();
    const query = { group: state.group };
    const [status, greeting] =
      hasResults() && state.importsRows
        ? await createWithRows(form.submission, query)
        : [await (await request("/v1/campaigns", { method: "POST", json: form.submission, query, stores: true })).json(), "Created."];
    form.onChange = () => {};
    await forget("new", "new files");
    sessionStorage.setItem("evohedra created", greeting);
    location.href = pageUrl("plate", status.group ? `${status.group}:${status.name}` : status.name);
    await new Promise(() => {}); // It stays busy, so that it is not created again while the next page loads.
  });

// The sections.

const setReading = (key) => (value) => {
  state.readAs[key] = value;
  redraft();
};

const startSection = () => html`<section>
  <h2>Start from</h2>
  <div class="controls">${field("A table of earlier experiments (xlsx, CSV, ods)", fileInput(fromTable))} ${table ? readingControls(state.readAs, setReading) : nothing}</div>
  <div class="controls">
    ${field("A problem file, with any tables that it names", fileInput(fromFiles, true))} <button class="quiet" @click=${fromNothing}>Start from nothing</button>
    ${form.problem || table ? html`<button class="quiet" @click=${discard} @blur=${() => { isDiscarding = false; draw(); }}>${isDiscarding ? "Discard it for good" : "Discard this form"}</button>` : nothing}
  </div>
  ${form.problem ? html`<p class="soft">This browser keeps the form until the campaign is created. Your edits stay if you start from something else.</p>` : nothing}
  ${reading.view()}
</section>`;

function columnRow(guess) {
  const goal = guess.objective && form.problem.objectives.find((one) => identity(one) === guess.objective)?.goal;
  const lacksGoal = guess.objective === state.draft.problem.objectives[0].name && !form.problem.objectives.some((one) => one.goal);
  const role = pending.get(guess.column) ?? (lacksGoal ? "" : guess.objective ? (goal ?? "result") : guess.role);
  const special = { "": "choose: high or low?", descriptor: "describes a label", match: "come close to a value" }[role];
  const asks = guess.question && !goal && !pending.has(guess.column);
  return html`<tr class=${asks ? "asks" : ""}>
    <th scope="row">${guess.column}<br /><small>${guess.examples.join("; ")}</small></th>
    <td><label><span class="unseen">${guess.column} is</span>${choice([...(special ? [[role, special]] : []), ...ROLES], role, (chosen) => chosen !== role && setRole(guess.column, chosen))}</label></td>
    <td class="why">
      ${asks ? html`<b>Please check:</b> ${guess.question} ${special ? nothing : html`<button class="quiet small" aria-label="${guess.column} is right" @click=${() => setRole(guess.column, role)}>It is right</button>`}<br />` : nothing}
      <small>${guess.reason}</small>
    </td>
  </tr>`;
}

function columnsSection() {
  const { rows, guesses, notes } = state.draft;
  const others = guesses.filter(({ role }) => role === "ignore").map(({ column }) => column);
  return html`<section id="columns">
    <h2>The columns of ${table.name}</h2>
    <p class="soft">From ${plural(rows, "row")}. Say first which column to improve, since the others are compared with it.</p>
    <table class="grid stacks">
      <thead><tr><th scope="col">Column</th><th scope="col">What to do with it</th><th scope="col">Why</th></tr></thead>
      <tbody>${guesses.map(columnRow)}</tbody>
    </table>
    ${notes.map((note) => html`<p class="soft">Note: ${note}.</p>`)}
    ${hasResults()
      ? html`<div class="controls">
          ${checkbox("Import the rows", state.importsRows, (importsRows) => set({ importsRows }))} ${checkbox("Skip bad rows", state.skipsBad, (skipsBad) => set({ skipsBad }))}
          ${others.length ? field("Rows measured together share", choice([["", "nothing"], ...new Set([...others, state.plate || []].flat())], state.plate, (plate) => set({ plate }))) : nothing}
        </div>`
      : nothing}
  </section>`;
}

const groupField = () =>
  groups.length > 1 || (groups.length && !settings.worksIn.length) ? field("Group", choice([["", settings.worksIn.length ? "choose one" : "none"], ...groups], state.group, (group) => set({ group }))) : nothing;

const formSections = () => html`
  ${form.view(() => html`<section><div class="controls from-top">${form.nameField()} ${groupField()}</div></section>`)}
  <div class="controls">${form.downloadButton()}</div>
  <footer class="foot">
    ${choosing.view()} ${creating.view()}
    <div class="controls"><button @click=${create}>Create it and get the first plate</button>${form.standing()}</div>
  </footer>`;

const [saved, savedFiles] = await Promise.all([recall("new"), recall("new files")]);
if (saved) {
  state = saved.state;
  table = savedFiles?.table ?? null;
  form.files = savedFiles?.files ?? {};
  showReasons();
  if (saved.problem) form.load(saved.problem, saved.base);
  if (table && !state.draft) redraft();
}
show(() => html`${startSection()} ${table && state.draft ? columnsSection() : nothing} ${form.problem ? formSections() : nothing}`);
if (settings.isAdmin) groups = (await read("/v1/groups").catch(() => [])).map((one) => one.name);
draw();
