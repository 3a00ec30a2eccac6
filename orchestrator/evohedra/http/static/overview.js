// Where a campaign stands, what needs a person, and the report.

import { campaignUrl, download, get, keepCurrent, pageUrl, post, request, settings } from "./api.js";
import { drawCharts } from "./charts.js";
import { jobDialog, openJob } from "./job.js";
import { Activity, draw, field, html, ifWriting, nothing, onSubmit, outstanding, plural, show, shown, told } from "./view.js";
import { afterAdding, stateInWords } from "./state.js";

const MAX_LISTED = 10;
const MAX_UNFOLDED = 3;
const REPORT_PAUSE_MILLISECONDS = 3000;

const RETRY = ["Retry", "/retry", "Queued again"];
const REJECT = ["Reject", "/reject", "Rejected"];
const CONFIRM = ["Confirm", "/confirm", "Confirmed"];
const EXCLUDE = ["Exclude", "/exclude", "Excluded"];
const REPLICATE = ["Replicate", "/replicate", "Put on the plate again"];
// For each kind of need: what opens the job, and what else can be done to it.
const ACTIONS = {
  overdue: ["Enter the result", RETRY, REJECT],
  uncollected: ["Look", REJECT],
  forbidden: ["Enter the result", REJECT],
  conflict: ["Compare and correct", CONFIRM],
  suspect: ["Correct", CONFIRM, REPLICATE, EXCLUDE],
  controls: ["Correct", CONFIRM],
  missing: ["Enter the result"],
  "never worked": ["See why", RETRY],
  outage: ["See why", REJECT],
  crashed: ["See why", RETRY],
};

let status = null;
let needs = [];
let failedJobs = [];
let related = [];
const steering = new Activity();
const mending = new Activity();
const reporting = new Activity();
const findings = document.createElement("div");

async function load() {
  let jobs;
  [status, needs, jobs] = await Promise.all([get(""), get("/needs"), get("/jobs")]);
  failedJobs = jobs.filter((job) => job.state === "failed").reverse();
  draw();
}

const steer = (route, body, done) =>
  steering.once("One moment", async () => {
    const answer = await post(route, body);
    await load().catch(() => {}); // It is done, whether or not the page can show that yet.
    return typeof done === "function" ? done(answer) : done;
  });

const mend = ([, route, done], ids) =>
  mending.once("One moment", async () => {
    const answer = await post(route, { ids });
    await load().catch(() => {});
    if (route === "/reject") return answer.notes[0];
    return `${done}: ${ids.length > 1 ? plural(ids.length, "job") : ids[0]}.${route === "/replicate" ? await afterAdding() : ""}`;
  });

const tile = (value, label) => html`<div class="tile"><b>${value}</b>${label}</div>`;

const count = (number) => number.toLocaleString("en");

const countTiles = () => [
  tile(count(status.evaluated), status.imported ? `evaluated, and ${count(status.imported)} imported` : "evaluated"),
  tile(count(status.pending), "pending"),
  tile(count(status.failed + status.unmakeable), "failed or unmakeable"),
];

const inWords = (counts) =>
  Object.entries(counts)
    .filter(([word, number]) => number || word === "evaluated")
    .map(([word, number]) => `${count(number)} ${word}`)
    .join(", ");

function summary() {
  const goal = status.objectives.find((objective) => objective.goal).name;
  const best = status.best ? (status.best.bounds[goal] ?? "") + shown(told(status.best)[goal], 4) : "None yet";
  const adjusted = status.best?.adjusted[goal];
  const onAverage = adjusted === undefined ? "" : `; ${shown(adjusted, 3)} on an average plate`;
  const fidelities = Object.entries(status.by_fidelity);
  return html`
    <p class="soft ${status.stage ? "busy" : ""}">${stateInWords(status)}</p>
    <div class="tiles">
      ${tile(best, `best ${goal}${onAverage}${outstanding(status.best)}`)}
      ${fidelities.length ? fidelities.map(([name, counts]) => tile(name, inWords(counts))) : countTiles()}
      ${status.budget ? tile(shown(Math.max(status.budget - status.spent, 0), 7), `of a budget of ${count(status.budget)} left`) : nothing}
    </div>
    ${status.stock.map((one) => html`<p class="soft">Stock of ${one.formula}: ${shown(one.left, 4)} of ${shown(one.max, 4)} left.</p>`)}
    ${folded(Object.entries(status.earlier).map(sourceLine), "that it learns from")}
    ${ifWriting(folded(related.filter(([name]) => !(name in status.earlier)).map(offer), "that it could learn from"))}
    ${status.state === "cancelled" ? nothing : ifWriting(controls())} ${steering.view()}
    <div class="controls">
      <button class="quiet" @click=${() => reporting.once("Writing the report", async () => void (await download(`${campaignUrl()}/report`)))}>Download the report</button>
      <button class="quiet" @click=${() => print()}>Print, or save as PDF</button>
    </div>
    ${reporting.view()}`;
}

const sourceLine = ([source, results]) => html`<p class="soft">It also learns from ${source} (${plural(results, "result")}).
  ${ifWriting(html`<button class="quiet small" @click=${() => steer("/forget", { source }, `It no longer learns from ${source}. Import that again to bring it back.`)}>Forget</button>`)}</p>`;

const offer = ([campaign, results]) => html`<p class="soft">The campaign ${campaign} is related, and has ${plural(results, "result")}.
  <button class="quiet small" @click=${() => steer("/learn", { campaign }, `It now learns from ${campaign}.`)}>Learn from it</button></p>`;

const folded = (lines, which) =>
  lines.length > MAX_UNFOLDED ? html`<details><summary>${plural(lines.length, "campaign")} ${which}</summary>${lines}</details>` : lines;

const resume = (label = "Resume") => html`<button @click=${() => steer("/resume", {}, "It is running again.")}>${label}</button>`;

function controls() {
  const extend = (form) =>
    steer("/extend", { evaluations: form.elements.more.valueAsNumber }, ({ budget }) => {
      form.reset();
      return `The budget is extended to ${count(budget)}.`;
    });
  return html`<div class="controls">
    ${status.state === "running" ? html`<a class="button" href=${pageUrl("plate")}>Go to the plate</a>` : nothing}
    ${status.state === "running" ? html`<button class="quiet" @click=${() => steer("/pause", {}, "It is paused. Results can still be stored.")}>Pause</button>` : nothing}
    ${["paused", "failed"].includes(status.state) ? resume() : nothing}
    ${status.budget || status.state === "finished"
      ? html`<form class="controls" style="margin: 0" @submit=${onSubmit(extend)}>
          ${field("More budget", html`<input name="more" type="number" min="0" step="any" required />`)}
          <button class="quiet">Extend</button>
        </form>`
      : nothing}
  </div>`;
}

function need({ kind, text, ids }, reasons = {}) {
  const [opening, ...actions] = ACTIONS[kind] ?? [];
  const button = (action, some, label = action[0]) => html`<button class="quiet small" @click=${() => mend(action, some)}>${label}</button>`;
  const item = (id) => html`<li>
    <span class="id">${id}</span>${reasons[id]?.slice(0, 200)}
    <button class="quiet small" @click=${() => openJob(id, load)}>${settings.readOnly ? "Look" : opening}</button>
    ${ifWriting(actions.map((action) => button(action, [id])))}
  </li>`;
  return html`<div class="need">
    <p class="verdict warn">${text}</p>
    <ul>
      ${ids.slice(0, MAX_LISTED).map(item)}
      ${ids.length > 1 && actions.length ? ifWriting(html`<li>All ${ids.length}: ${actions.map((action) => button(action, ids, `${action[0]} all`))}</li>`) : nothing}
      ${kind === "failed" ? ifWriting(html`<li>${resume("Try again")}</li>`) : nothing}
    </ul>
  </div>`;
}

function needsSection() {
  const reasons = Object.fromEntries(failedJobs.map((job) => [job.id, job.error]));
  const crashed = { kind: "crashed", text: `Failed: ${plural(failedJobs.length, "job")}. Retry those that deserve another try.`, ids: Object.keys(reasons) };
  const listsFailed = failedJobs.length && !needs.some(({ kind }) => kind === "never worked");
  return html`<section id="needs">
    <h2>What needs a person?</h2>
    ${needs.length ? needs.map((one) => need(one, reasons)) : html`<p class="verdict">Nothing.</p>`}
    ${listsFailed ? html`<details><summary>${plural(failedJobs.length, "failed job")}</summary>${need(crashed, reasons)}</details>` : nothing}
    ${mending.view()} ${status.notes.map((note) => html`<p class="soft">Note: ${note}</p>`)}
    ${status.workers ? html`<p>Live workers: ${status.workers}.</p>` : nothing}
    ${settings.flower ? html`<p><a href=${settings.flower} rel="noreferrer">Watch the tasks in Flower</a></p>` : nothing}
  </section>`;
}

let lastReport = "";

async function loadFindings() {
  const report = await (await request(`/campaigns/@${encodeURIComponent(settings.key)}/findings`)).text();
  if (report !== lastReport) {
    lastReport = report;
    findings.innerHTML = report; // The server has escaped all that users wrote in it.
    await drawCharts(findings);
  }
  await new Promise((resolve) => setTimeout(resolve, REPORT_PAUSE_MILLISECONDS));
}

findings.innerHTML = '<section><p class="busy">Reading the results</p></section>';
show(() => html`${status ? [summary(), needsSection()] : nothing} ${findings} ${jobDialog()}`);
// The report takes the server longer, and would hold the summary up.
await new Promise((resolve) => keepCurrent(() => load().then(resolve)));
keepCurrent(loadFindings);
// Only once, since the server looks through all its campaigns for these.
related = Object.entries(await get("/related").catch(() => ({})));
draw();
