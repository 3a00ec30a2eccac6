// The open plate: get it, print it, fill it in, and change what is on it.

import { Refusal, campaignUrl, download, get, keepCurrent, pageUrl, post, settings } from "./api.js";
import { Preview } from "./preview.js";
import { Recipe, chosen, namesOf, readValues, valueInput } from "./recipe.js";
import { afterAdding, resultNames, stateInWords } from "./state.js";
import { asSheet, discard, type, typedRows } from "./typed.js";
import { Activity, checkbox, choice, debounced, draw, field, html, ifWriting, live, nothing, onSubmit, plural, remembered, repeat, show, shown, table } from "./view.js";
import { SIZES, wellMaps } from "./wells.js";

const asking = new Activity();
const changing = new Activity();
const adding = new Activity();
const downloading = new Activity();
const uploaded = new Preview("/plate", () => load());
const typed = new Preview("/plate", afterTypedAreStored, { where: inJobTerms, remedies: { "skip-bad": "Mend the marked cells." } });

let plate, status, problem;
let nextWells = null;
let more = "";
let again = false;
let shadedBy = null;
let editsDoses = false;
let fidelity = null;
let reviewed = { ids: [], rows: new Map() };
const fixed = remembered("fixed", {});
const ownRecipe = new Recipe("own recipe", debounced(() => ownRecipe.read().catch(() => {}), 100));
const selected = new Set();
const badCells = new Set();

async function load(wells) {
  [plate, status, { problem }] = await Promise.all([get("/open-plate", { wells }), get(""), get("/problem/written")]);
  if (!Object.keys(ownRecipe.typed).length) ownRecipe.startAt(status.best?.point);
  if (!settings.readOnly) ownRecipe.read().catch(() => {}); // Adding it says what is wrong.
  for (const id of selected) if (!plate.rows.some((row) => row[0] === id)) selected.delete(id);
  draw();
}

const openCount = () => plate.rows.length - plate.partly_told.length;
const ownColumn = (name) => plate.header.slice(1, problem.controls ? 5 : 4).find((one) => one.replace(/_+$/, "") === name);
const noteColumn = () => (plate.header.includes("notes") ? "notes_" : "notes");
const jobs = () => plate.rows.map((row) => Object.fromEntries(plate.header.map((name, column) => [name, row[column]])));

const toldNames = () => [...problem.variables.filter(({ role }) => role === "measured").map(({ name }) => name), ...resultNames(status)];

function recipeNames() {
  const others = ["id", ownColumn("plate"), ownColumn("well"), ...toldNames()];
  return plate.header.filter((name) => !others.includes(name));
}

// Getting and changing the plate.

const fixedValues = () => Object.fromEntries(Object.entries(fixed).filter(([, value]) => value !== null));

async function readFixed() {
  const { values, refusal } = await readValues(fixedValues());
  if (refusal) throw refusal;
  return Object.fromEntries(Object.keys(fixedValues()).filter((name) => name in values).map((name) => [name, values[name]]));
}

async function ask(more = null) {
  // An open plate keeps the settings and the wells that it was made with.
  const isNew = more || !plate || !openCount();
  const body = { fix: isNew ? await readFixed() : {}, fidelity, more, wells: plate && !openCount() ? nextWells : null };
  for (;;) {
    try {
      await post("/ask", body, Boolean(body.more));
      return await load();
    } catch (error) {
      if (error.failure?.code !== "not-ready") throw error; // The server waits only for a minute.
      Object.assign(body, error.failure.mistakes[0].values);
      if (more && !body.more) body.fix = {};
    }
  }
}

/** `body` gives the request's. `done` gets the answer and how many jobs then joined the plate, and says what happened. */
const change = (activity, route, body, done) =>
  activity.once("Changing the plate", async () => {
    const answer = await post(route, await body());
    selected.clear();
    const before = new Set(plate.rows.map(([id]) => id));
    let trouble = "";
    try {
      await load();
      if (status.state === "running" && (openCount() || plate.waiting || route === "/reject")) await ask();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      trouble = `\nThat is done, but the plate could not be brought up to date.\n${error.message}`;
    }
    return (await done(answer, plate.rows.filter(([id]) => !before.has(id)).length)) + trouble;
  });

const added = (verb) => async (jobs) => `${verb} ${plural(jobs.length, "job")}.${await afterAdding()}`;
const rejected = ({ notes }, joined) => notes[0] + (joined ? ` ${plural(joined, "new job")} joined the plate.` : "");

function fixControls() {
  const columns = chosen(problem).flatMap((variable) => namesOf(variable).map((name) => [name, variable]));
  const set = (name) => (value) => { fixed[name] = value; draw(); };
  return html`<details ?open=${Object.keys(fixed).length > 0}>
    <summary>Fix a setting for the whole plate</summary>
    <p class="soft">Leave empty what Evohedra may choose.</p>
    <div class="controls">
      ${columns.map(([name, variable]) => field(name, valueInput(variable, fixed[name], set(name), "free")))}
    </div>
  </details>`;
}

function askControls() {
  if (status.state !== "running") {
    return html`<p class="verdict warn">${stateInWords(status)} No new jobs are handed out. ${status.state === "cancelled" ? nothing : html`<a href=${pageUrl()}>Extend or resume it in the overview.</a>`}</p>`;
  }
  const names = (problem.fidelities ?? []).map(({ name }) => name);
  const label = openCount() ? `Add the ${plural(plate.waiting, "waiting job")}` : "Get the next plate";
  return html`${openCount() ? nothing : html`<p>No plate is open.${plate.waiting ? ` The next one is ready, with ${plural(plate.waiting, "job")}.` : ""}</p>`}
    ${ifWriting(html`${openCount() ? nothing : fixControls()}
      <div class="controls">
        ${names.length ? field("Fidelity", choice([[null, "any"], ...names], fidelity, (name) => (fidelity = name))) : nothing}
        ${openCount() ? nothing : field("Wells of the next plate", choice(SIZES, nextWells ?? plate.wells, (size) => (nextWells = size)))}
        <button @click=${() => asking.once("Getting the plate", () => ask())}>${label}</button>
      </div>`)}`;
}

function moreSection() {
  const getMore = () =>
    adding.once("Choosing more recipes", async () => {
      const before = plate.rows.length;
      await ask(Number(more));
      more = "";
      return `${plural(plate.rows.length - before, "more recipe")} joined, on a plate of their own.`;
    });
  return html`<details>
    <summary>Get more recipes now</summary>
    <p class="soft">They are chosen from the results so far, and keep away from the open jobs.</p>
    ${fixControls()}
    <form class="controls" @submit=${onSubmit(getMore)}>
      ${field("How many", html`<input type="number" min="1" required .value=${live(more)} @input=${({ target }) => (more = target.value)} />`)}
      <button class="quiet">Get them</button>
    </form>
  </details>`;
}

// Typing results.

function enter(job, column, text) {
  const { [ownColumn("plate")]: _, [ownColumn("well")]: __, ...planned } = job;
  type(job.id, planned, column, text);
  badCells.delete(`${job.id} ${column}`);
  typed.forget();
}

const cellInput = (row, column) => document.querySelector(`input[data-row="${row}"][data-column="${column}"]`);

/** A block of cells from a spreadsheet fills downward and to the right. */
function paste(event, row, column, names) {
  const lines = event.clipboardData.getData("text").replace(/\r?\n$/, "").split(/\r?\n/).map((line) => line.split("\t"));
  if (lines.length === 1 && lines[0].length === 1) return;
  event.preventDefault();
  const all = jobs();
  if (row + lines.length > all.length || lines.some((cells) => column + cells.length > names.length)) {
    const size = `${plural(lines.length, "row")} and ${plural(lines[0].length, "column")}`;
    return typed.activity.run("", () => Promise.reject(new Refusal(`What you pasted has ${size}, which do not fit from that cell. Nothing was filled in.`)));
  }
  lines.forEach((cells, down) => cells.forEach((text, right) => enter(all[row + down], names[column + right], text.trim())));
  draw();
}

function review() {
  const sheet = asSheet();
  reviewed = { ids: sheet.ids, rows: typedRows() };
  badCells.clear();
  typed.preview(sheet);
}

/** Names a cell of the typed sheet by its well and job, and marks it. */
function inJobTerms({ code, where, place: [row, column] }) {
  if (code !== "cell") return where;
  const id = reviewed.ids[row - 2];
  badCells.add(`${id} ${column}`);
  return [jobs().find((job) => job.id === id)?.[ownColumn("well")], id, column].filter(Boolean).join(", ");
}

async function afterTypedAreStored(receipt) {
  const now = typedRows();
  for (const id of ["measured", "failed", "unmakeable", "corrected", "noted", "repeated"].flatMap((kind) => receipt[kind])) {
    if (JSON.stringify(now.get(id)) === JSON.stringify(reviewed.rows.get(id))) discard(id);
  }
  await load();
}

function plateTable(drafts) {
  const recipe = recipeNames();
  const derived = (problem.derived ?? []).map(({ name }) => name);
  const doses = editsDoses ? recipe.filter((name) => !derived.includes(name) && ![ownColumn("fidelity"), ownColumn("control")].includes(name)) : [];
  const editable = [...doses, ...toldNames(), noteColumn()];
  const levels = Object.fromEntries(status.objectives.filter((one) => one.levels).map((one) => [one.name, one.levels]));
  const place = (job) => [job[ownColumn("plate")], job[ownColumn("well")]].filter(Boolean).join(" ");
  const toggle = (id) => { selected.delete(id) || selected.add(id); draw(); };

  function cell(job, row, name) {
    const column = editable.indexOf(name);
    const text = drafts.get(job.id)?.cells[name];
    if (column < 0 || settings.readOnly) return html`<td>${text ?? shown(job[name], 12)}</td>`;
    const onKey = (event) => {
      const down = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (down) cellInput(row + down, column)?.select();
      if (down) event.preventDefault();
    };
    return html`<td><input class=${name === noteColumn() ? "note" : ""} data-row=${row} data-column=${column} autocomplete="off"
      list=${name in levels ? `levels-${editable.indexOf(name)}` : nothing} aria-label="${name} of ${job.id}" aria-invalid=${badCells.has(`${job.id} ${name}`)} .value=${live(text ?? String(job[name] ?? ""))}
      @input=${({ target }) => { enter(job, name, target.value); draw(); }} @keydown=${onKey} @paste=${(event) => paste(event, row, column, editable)} /><span class="printed">${text ?? shown(job[name], 12)}</span></td>`;
  }

  const names = [...recipe, ...toldNames(), noteColumn()];
  const line = (job, row) => html`<tr>
    <th scope="row" class="stays">
      <label style="white-space: nowrap">${ifWriting(html`<input class="not-printed" type="checkbox" aria-label="Select ${place(job)}, ${job.id}" .checked=${live(selected.has(job.id))} @change=${() => toggle(job.id)} />`)}${place(job)}</label>
    </th>
    ${names.map((name) => cell(job, row, name))}
    <td class="id">${job.id}${plate.flags[job.id] ? html`<p class="mistake">It now breaks ${plate.flags[job.id]}.</p>` : nothing}</td>
  </tr>`;
  return html`<div class="scroll" tabindex="0">
    <table class="grid" id="plate">
      <thead><tr><th scope="col" class="stays">well</th>${names.map((name) => html`<th scope="col">${name}</th>`)}<th scope="col">id</th></tr></thead>
      <tbody>${repeat(jobs(), (job) => job.id, line)}</tbody>
    </table>
    ${Object.entries(levels).map(([name, all]) => html`<datalist id="levels-${editable.indexOf(name)}">${all.map((level) => html`<option value=${level}></option>`)}</datalist>`)}
  </div>`;
}

/** Typed rows whose jobs someone else has stored or rejected meanwhile. */
function leftOver(drafts) {
  const ids = [...drafts.keys()].filter((id) => !plate.rows.some((row) => row[0] === id));
  const item = (id) => html`<li>
    ${id}: ${Object.entries(drafts.get(id).cells).map(([name, text]) => `${name} = ${text}`).join(", ")}
    <button class="quiet small" @click=${() => { discard(id); typed.forget(); draw(); }}>Discard</button>
  </li>`;
  if (!ids.length) return nothing;
  return html`<div class="need not-printed">
    <p class="verdict warn">You typed these, and their jobs have left the plate meanwhile. Review them to compare with what is stored.</p>
    <ul>${ids.map(item)}</ul>
  </div>`;
}

function typingControls(drafts) {
  const ids = [...selected];
  return html`${leftOver(drafts)}
    <div class="controls">
      <button ?disabled=${!drafts.size} @click=${review}>Review what you typed</button>
      ${typed.decimalControl()} ${typed.tick("correct", "Correct stored results")} ${checkbox("Edit the amounts", editsDoses, (isTicked) => { editsDoses = isTicked; draw(); })}
      <button class="quiet" ?disabled=${!ids.length} @click=${() => change(changing, "/replicate", () => ({ ids }), added("Replicated"))}>Replicate selected</button>
      <button class="quiet" ?disabled=${!ids.length} @click=${() => change(changing, "/reject", () => ({ ids }), rejected)}>Reject selected</button>
    </div>`;
}

// The sections.

function plateSection() {
  const drafts = typedRows();
  const isOpen = plate.rows.length > 0;
  return html`<section>
    <h2>${isOpen ? `The plate: ${plural(plate.rows.length, "experiment")}` : "The plate"}</h2>
    ${isOpen ? ifWriting(html`<p class="soft not-printed">Type or paste the results. Write <i>failed</i> for a fault of the instrument, and <i>unmakeable</i> for a recipe that cannot be made.</p>`) : nothing}
    ${plate.partly_told.length ? html`<p class="soft not-printed">A row stays until all its results are in. Reject one whose other results will not come: it keeps those that it has.</p>` : nothing}
    ${isOpen ? plateTable(drafts) : nothing} ${isOpen || drafts.size ? ifWriting(typingControls(drafts)) : nothing} ${typed.view()} ${changing.view()}
    ${!openCount() || (plate.waiting && !changing.busy) ? html`<div class="not-printed">${askControls()}</div>` : nothing}
    ${asking.busy && status.stage ? html`<p class="soft">${stateInWords(status)}</p>` : nothing} ${asking.view()}
  </section>`;
}

function mapSection() {
  const names = recipeNames();
  const by = names.includes(shadedBy) ? shadedBy : names.find((name) => name !== ownColumn("control"));
  const placed = jobs().map((job) => ({ id: job.id, plate: job[ownColumn("plate")], well: job[ownColumn("well")], value: job[by] }));
  const goTo = (id) => document.querySelector(`#plate tbody tr:nth-child(${placed.findIndex((job) => job.id === id) + 1}) input[data-row]`)?.focus();
  const file = (label, format) => html`<button class="quiet" @click=${() => downloading.run("Writing the file", () => downloadPlate(format))}>${label}</button>`;
  return html`<section>
    <h2>The wells, by ${by}</h2>
    <div class="controls">
      ${field("Shade by", choice(names, by, (name) => { shadedBy = name; draw(); }))}
      ${openCount() ? ifWriting(field("Wells", choice(SIZES, plate.wells, resize))) : nothing}
    </div>
    ${wellMaps(placed, plate.well_plates, goTo)}
    ${plate.liquids.length ? html`<h3>Liquids to prepare</h3>${table(["liquid", "concentration", "used (µL)", "prepare (µL)"], plate.liquids.map(Object.values))}` : nothing}
    <div class="controls">
      <button class="quiet" @click=${() => print()}>Print</button>
      ${file("Download as xlsx", "xlsx")} ${file("Download as CSV", "csv")}
    </div>
    ${problem.pipetting && openCount() ? ifWriting(html`<div class="controls">
      ${file("Worklist", "worklist")} ${file("Opentrons protocol", "opentrons")}
      ${checkbox("Also the wells of earlier worklists", again, (isTicked) => { again = isTicked; draw(); })}
    </div>
    ${plate.worklist_notes.map((note) => html`<p class="verdict warn">${note}</p>`)}
    <p class="soft not-printed">Wells that no worklist has had yet: ${plate.to_pipette}.</p>`) : nothing}
    ${downloading.view()}
  </section>`;
}

const resize = (size) =>
  downloading.run("", async () => {
    await load(size);
    return plate.wells === size ? "Every job keeps its well. The next plate is laid out on this size." : `Every job keeps its well, and some are not on a plate of ${size}.`;
  });

async function downloadPlate(format) {
  const isWorklist = ["worklist", "opentrons"].includes(format);
  const file = await download(`${campaignUrl()}/open-plate/file`, { query: { format, again: isWorklist && again } });
  if (!isWorklist) return;
  again = false;
  await load();
  const isEmpty = !(await file.text()).trim().includes("\n");
  return isEmpty ? "That worklist is empty, since earlier ones had all the wells." : "Run it once. The next worklist leaves these wells out.";
}

const ownPoints = async () => ({ points: [await ownRecipe.toMake(problem)], fidelity });

const otherSections = () => html`
  <section class="not-printed">
    <h2>Upload a filled-in plate</h2>
    <p class="soft">Or a plate reader's file, as a grid of wells or a list by well.</p>
    ${uploaded.uploadControls("Plate file", resultNames(status), "Plate, such as g1-1", uploaded.tick("correct", "Correct stored results"))}
    ${uploaded.view()}
  </section>
  <section class="not-printed">
    <details>
      <summary>Add a recipe of your own</summary>
      ${ownRecipe.view(chosen(problem))}
      <p class="controls"><button class="quiet" @click=${() => change(adding, "/add", ownPoints, added("Added"))}>Add it to the plate</button></p>
    </details>
    ${openCount() && status.state === "running" ? moreSection() : nothing}
    ${adding.view()}
  </section>`;

show(() => (plate ? html`${plateSection()} ${plate.rows.length ? mapSection() : nothing} ${ifWriting(otherSections())}` : nothing));
addEventListener("storage", () => plate && draw());
keepCurrent(() => load());

// A campaign that was just created gets its first plate at once.
const greeting = sessionStorage.getItem("evohedra created");
if (greeting) {
  sessionStorage.removeItem("evohedra created");
  asking.run("Getting the first plate", () => ask().then(() => greeting));
}
