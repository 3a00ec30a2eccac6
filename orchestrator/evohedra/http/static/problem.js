// Changing the problem of a campaign, after seeing all that it does.

import { Refusal, campaignUrl, get, keepCurrent, request, settings } from "./api.js";
import { ProblemForm } from "./form.js";
import { merged } from "./merging.js";
import { Activity, draw, field, html, ifWriting, live, nothing, show } from "./view.js";

const saving = new Activity();
let stored = null;
let form = null;
let othersChange = "";
let note = "";

const isEdited = () => form && JSON.stringify(form.problem) !== JSON.stringify(stored.problem);

function edit(problem) {
  form = new ProblemForm(structuredClone(problem), settings.readOnly ? null : `${campaignUrl()}/problem/review`, new Map(), stored.problem);
  draw();
}

async function load() {
  const newest = await get("/problem/written");
  if (saving.busy || (newest.version === stored?.version && newest.problem.name === stored.problem.name)) return;
  let problem = newest.problem;
  document.activeElement?.blur(); // So that what is being typed counts as an edit.
  if (isEdited()) {
    const clashes = [];
    problem = merged(stored.problem, form.problem, newest.problem, clashes);
    othersChange = [`Someone else has saved version ${newest.version}. The form now has their changes and yours.`, ...clashes].join("\n");
  }
  stored = newest;
  edit(problem);
}

const isReviewed = () => form.review?.asked === JSON.stringify(form.problem) && !form.review.mistakes.length;

async function save() {
  await saving.once("Saving", async () => {
    if (!isReviewed()) throw new Refusal("The form was still being checked. Nothing was stored.");
    await request(`${campaignUrl()}/problem`, { method: "PUT", json: form.problem, query: { version: stored.version, note: note.trim() }, stores: true });
    stored = await get("/problem/written");
    othersChange = note = "";
    edit(stored.problem);
    return `Saved as version ${stored.version}. No result is lost.`;
  });
  if (saving.failed) await load().catch(() => {});
}

const saveSection = () => html`<section id="change">
  <h2>${isEdited() ? "What this change does" : `Version ${stored.version}`}</h2>
  ${othersChange ? html`<p class="notice caution" role="status">${othersChange}</p>` : nothing}
  ${isEdited() && isReviewed() ? form.review.consequences.map((text) => html`<p class="verdict">${text}</p>`) : nothing}
  <div class="controls">
    ${ifWriting(html`${field("Reason", html`<input .value=${live(note)} @input=${({ target }) => (note = target.value)} />`)}
      <button ?disabled=${!(isEdited() && isReviewed())} @click=${save}>Save the change</button>
      <button class="quiet" ?disabled=${!isEdited()} @click=${() => edit(stored.problem)}>Undo my edits</button>`)}
    ${form.downloadButton()}
  </div>
  ${saving.view()}
</section>`;

show(() => (form ? html`<fieldset ?disabled=${settings.readOnly}>${form.view()}</fieldset>${saveSection()}` : nothing));
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
keepCurrent(load);
