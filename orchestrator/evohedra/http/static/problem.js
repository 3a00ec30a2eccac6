// Changing the problem of a campaign, after seeing all that it does.

import { campaignUrl, get, keepCurrent, request, settings } from "./api.js";
import { forget, keep, recall } from "./drafts.js";
import { ProblemForm } from "./form.js";
import { merged, same } from "./merging.js";
import { Activity, field, html, ifWriting, nothing, show, unlessFocused } from "./view.js";

const saving = new Activity();
const form = new ProblemForm(settings.readOnly ? null : `${campaignUrl()}/problem/review`, true, remember);
let stored = null;
let othersChange = "";
let note = "";

const isEdited = () => form.problem && !same(form.problem, stored.problem);

function remember(withFiles = false) {
  if (!saving.busy) saving.clear();
  keep("problem", { stored, problem: form.problem, note, othersChange });
  if (withFiles) keep("problem files", form.files);
}

async function showStored() {
  othersChange = note = "";
  form.files = {};
  form.load(stored.problem, stored.problem);
  await forget("problem", "problem files");
}

async function load() {
  const newest = await get("/problem/written");
  if (saving.busy || (newest.version === stored?.version && newest.problem.name === stored.problem.name)) return;
  const [before, wasEdited] = [stored, isEdited()];
  stored = newest;
  if (!wasEdited) return showStored();
  const clashes = [];
  const problem = merged(before.problem, form.problem, newest.problem, clashes);
  othersChange = [`Someone else has saved version ${newest.version}. The form now has their changes and yours.`, ...clashes].join("\n");
  form.load(problem, newest.problem);
  remember();
}

async function save() {
  await saving.once("Saving", async () => {
    await form.requireSound();
    if (!isEdited()) return "Nothing was changed.";
    const { consequences } = form.answer;
    await request(`${campaignUrl()}/problem`, { method: "PUT", json: form.submission, query: { version: stored.version, note: note.trim() }, stores: true });
    stored = await get("/problem/written");
    await showStored();
    return [`Saved as version ${stored.version}. No result is lost.`, ...consequences].join("\n");
  });
  if (saving.failed) await load().catch(() => {});
}

const footer = () => html`<footer class="foot" id="change">
  ${othersChange ? html`<p class="notice caution" role="status" tabindex="0">${othersChange}</p>` : nothing}
  ${isEdited() && form.isChecked && form.answer.consequences.length ? html`<p class="notice caution" role="status" tabindex="0">${["What this change does:", ...form.answer.consequences].join("\n")}</p>` : nothing}
  ${saving.view()}
  <div class="controls">
    <button ?disabled=${!isEdited()} @click=${save}>Save the change</button>
    <button class="quiet" ?disabled=${!isEdited()} @click=${showStored}>Undo my edits</button>
    ${form.standing()}
  </div>
</footer>`;

function setNote({ target }) {
  note = target.value;
  remember();
}

const page = () => html`<p class="soft">Version ${stored.version}</p>
  <fieldset ?disabled=${settings.readOnly}>${form.view()}</fieldset>
  <div class="controls">${ifWriting(field("Reason", html`<input size="30" .value=${unlessFocused(note)} @input=${setNote} />`))} ${form.downloadButton()}</div>
  ${ifWriting(footer())}`;

const saved = settings.readOnly ? null : await recall("problem");
if (saved) {
  ({ stored, note, othersChange } = saved);
  form.files = (await recall("problem files")) ?? {};
  form.load(saved.problem, stored.problem);
}
show(() => (form.problem ? page() : nothing));
keepCurrent(load);
