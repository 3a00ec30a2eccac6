// One job in a dialog: its history and files, and all that can be done to its result.

import { Refusal, campaignUrl, get, post, request, url } from "./api.js";
import { afterAdding, resultNames } from "./state.js";
import { Activity, chips, draw, field, html, ifWriting, live, nothing, onSubmit, table, told } from "./view.js";

const IMAGE = /\.(png|jpe?g|gif|webp)$/i;

const activity = new Activity();
let job = null;

/** `source` is given for a row of a related campaign: its `name`, and whether it is `excluded`. */
export function openJob(id, onChange, source = null) {
  job = { id, onChange, source, typed: {}, note: "" };
  activity.run("Reading", () => load(job));
  document.getElementById("job").showModal();
}

const filesUrl = (name) => `${campaignUrl()}/jobs/${encodeURIComponent(job.id)}/files/${name.split("/").map(encodeURIComponent).join("/")}`;

async function load(opened) {
  if (opened.source) return;
  const noHistory = (error) => (error.status === 404 ? [] : Promise.reject(error));
  const [history, files, jobs, status] = await Promise.all([
    get("/revisions", { id: opened.id }).catch(noHistory),
    get(`/jobs/${encodeURIComponent(opened.id)}/files`),
    get("/jobs"),
    get(""),
  ]);
  const latest = history.findLast((entry) => entry.state !== "conflict");
  Object.assign(opened, { history, files, latest, status, results: resultNames(status), unresolved: jobs.find((one) => one.id === opened.id) });
}

/** Also after a refusal the job is read again, so that it shows what someone else has done. */
const change = (work) =>
  activity.once("Storing", async () => {
    const opened = job;
    try {
      return await work();
    } finally {
      await load(opened).then(opened.onChange, () => {});
    }
  });

const edits = () => Object.fromEntries(Object.entries(job.typed).filter(([name, text]) => text.trim() !== stored(name)));

async function storeEdits() {
  const cells = edits();
  const body = { cells, note: job.note.trim() || null, revision: job.latest?.revision ?? 0 };
  const receipt = await post(`/jobs/${encodeURIComponent(job.id)}/result`, body);
  job.typed = {};
  await load(job);
  const cleared = Object.keys(cells).filter((name) => !cells[name].trim());
  return { said: cleared.length ? `Stored. Taken back: ${cleared.join(", ")}.` : "Stored.", warnings: receipt.warnings };
}

const storeTyped = () =>
  change(async () => {
    if (!Object.keys(edits()).length) throw new Refusal("No value was changed, so nothing was stored.");
    const { said, warnings } = await storeEdits();
    return [said, ...warnings].join("\n");
  });

/** What is on the screen is what the action is about, so any edit is stored first. */
const mark = (route, done, more = {}) =>
  change(async () => {
    const stored = Object.keys(edits()).length ? `${(await storeEdits()).said} ` : "";
    const hasNote = ["/exclude", "/confirm"].includes(route) && job.note.trim();
    const seen = route === "/confirm" && { revision: job.latest.revision };
    let answer;
    try {
      answer = await post(route, { ids: [job.id], ...(hasNote && { note: job.note.trim() }), ...seen, ...more });
    } catch (error) {
      throw stored && error instanceof Refusal ? new Refusal(`Your edit is stored, but the step after it was refused.\n${error.message}`, error.status) : error;
    }
    if (job.source) job.source.excluded = !more.undo;
    if (route === "/reject") return stored + answer.notes[0];
    return stored + done + (route === "/replicate" ? await afterAdding() : "");
  });

const attach = (input) =>
  change(async () => {
    for (const file of input.files) await request(filesUrl(file.name), { method: "PUT", body: file, stores: true });
    input.value = "";
    return "The files are stored.";
  });

const cell = (entry, name) => (entry.bounds[name] ?? "") + (told(entry)[name] ?? "");
const counts = () => job.latest && !job.latest.retracted;
const point = () => (counts() || !job.unresolved ? (job.latest?.point ?? {}) : { ...job.unresolved.point, ...job.unresolved.dosed });
const stored = (name) => (job.results.includes(name) ? (counts() ? cell(job.latest, name) : "") : String(point()[name] ?? ""));

function place() {
  const { well, well_plate } = job?.unresolved ?? {};
  const text = (job?.latest?.name && job.id) ?? job?.latest?.place ?? (well && `well ${well} of ${well_plate}`);
  return text ? html` <small>${text}</small>` : nothing;
}

function whatHappened(entry) {
  if (entry.state === "conflict") return "contradicts it, and does not count";
  const marks = ["retracted", "excluded", "unmakeable", "confirmed", "late"].filter((word) => entry[word]);
  return marks.join(", ") || (entry.state === "revision" ? "changed" : entry.state);
}

function historyTable() {
  const changedDoses = Object.keys(point()).filter((name) => job.history.some((entry) => entry.point[name] !== point()[name]));
  const rows = job.history.map((entry) => [
    new Date(entry.received).toLocaleString(),
    ...job.results.map((name) => cell(entry, name)),
    ...changedDoses.map((name) => entry.point[name]),
    whatHappened(entry),
    entry.note,
  ]);
  return html`<h3>Revisions</h3>${table(["when", ...job.results, ...changedDoses, "what", "reason"], rows)}`;
}

function form() {
  const input = (name) => field(name, html`<input size="9" .value=${live(job.typed[name] ?? stored(name))} @input=${(event) => { job.typed[name] = event.target.value; draw(); }} />`);
  const button = (label, ...action) => html`<button type="button" class="quiet" @click=${() => mark(...action)}>${label}</button>`;
  const { latest, unresolved } = job;
  return html`<form @submit=${onSubmit(storeTyped)}>
    <div class="controls">
      ${job.results.map(input)} ${field("Reason", html`<input .value=${job.note} @input=${(event) => { job.note = event.target.value; draw(); }} />`)}
    </div>
    <details><summary>It was made differently</summary><div class="controls">${Object.keys(point()).map(input)}</div></details>
    <div class="controls">
      <button>${latest ? "Store the correction" : "Store the result"}</button>
      ${counts() && (!latest.confirmed || Object.keys(edits()).length) ? button("Confirm", "/confirm", "Confirmed.") : nothing}
      ${latest ? (latest.excluded ? button("Let it count again", "/exclude", "It counts again.", { undo: true }) : button("Exclude", "/exclude", "Excluded.")) : nothing}
      ${latest ? button("Replicate", "/replicate", "A replicate waits for the plate.") : nothing}
      ${["failed", "overdue"].includes(unresolved?.state) ? button("Retry", "/retry", "Queued again.") : nothing}
      ${unresolved && unresolved.state !== "failed" ? button("Reject", "/reject", "Rejected.") : nothing}
    </div>
  </form>`;
}

const detach = (name) =>
  change(async () => {
    await request(filesUrl(name), { method: "DELETE", stores: true });
    return `${name} is removed.`;
  });

function removeButton(name) {
  const onClick = () => (job.removing === name ? detach(name) : ((job.removing = name), draw()));
  return html`<button class="quiet small" @click=${onClick}>${job.removing === name ? "Remove it for good" : "Remove"}</button>`;
}

const sourceContents = ({ name, excluded }) => html`<p>This is a result of ${name}. It teaches the model, and is never the best.</p>
  ${ifWriting(html`<p class="controls"><button class="quiet" @click=${() => mark("/exclude", excluded ? "It counts again." : "Excluded.", { undo: excluded })}>${excluded ? "Let it count again" : "Exclude"}</button></p>`)}
  ${activity.view()}`;

const fileItem = ({ name, size }) => html`<li>
  <a href=${url(filesUrl(name))} download>${name}</a> <small>${Math.ceil(size / 1000).toLocaleString("en")} kB</small> ${ifWriting(removeButton(name))}
  ${IMAGE.test(name) ? html`<img src=${url(filesUrl(name))} alt="The picture ${name}" loading="lazy" />` : nothing}
</li>`;

const contents = () => html`
  <p>${chips(Object.fromEntries(Object.entries(point()).filter(([, value]) => value !== null)))}</p>
  ${job.latest ? html`<p>${chips(job.latest.meta)}</p>` : nothing}
  ${job.unresolved?.error ? html`<p class="notice bad" tabindex="0">${job.unresolved.error}</p>` : nothing}
  ${ifWriting(form())} ${activity.view()} ${job.history.length ? historyTable() : nothing}
  <h3>Files</h3>
  ${job.files.length ? html`<ul>${job.files.map(fileItem)}</ul>` : html`<p class="soft">None.</p>`}
  ${ifWriting(field("Add files", html`<input type="file" multiple @change=${(event) => attach(event.target)} />`))}`;

export const jobDialog = () => html`
  <dialog id="job" aria-labelledby="job-title">
    <button class="quiet small close" @click=${() => document.getElementById("job").close()}>Close</button>
    <h2 id="job-title">${job?.latest?.name ?? job?.id ?? "Job"}${place()}</h2>
    ${job?.source ? sourceContents(job.source) : job?.history ? contents() : activity.view()}
  </dialog>`;
