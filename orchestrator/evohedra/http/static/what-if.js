// Change a recipe, and see what the model expects of it.

import { get, keepCurrent, post } from "./api.js";
import { Contour } from "./contour.js";
import { jobDialog, openJob } from "./job.js";
import { chosen, completed, recipeFields, stated } from "./recipe.js";
import { Activity, chips, debounced, draw, html, ifWriting, nothing, show, shown } from "./view.js";

const UNSET = { context: "all of them", measured: "as usual" };

const contour = new Contour();
const predicting = new Activity();
const adding = new Activity();
let problem, status, point, best;
let answer = null;

const predict = () =>
  predicting.run(answer ? "" : "Learning from the results", async (isLatest) => {
    try {
      const found = await post("/what-if", { point: stated(problem, point) }, false);
      if (isLatest()) answer = { ...found, asked: JSON.stringify(point) };
    } catch (error) {
      if (isLatest()) answer = null;
      throw error;
    }
    if (isLatest()) contour.follow(stated(problem, point));
  });
const predictSoon = debounced(predict, 120);

function change(values) {
  Object.assign(point, values);
  adding.clear();
  draw();
  predictSoon();
}

const add = () =>
  adding.once("Adding it", async () => {
    const [job] = await post("/add", { points: [stated(chosen(problem), point)] });
    return `Added as ${job.id}. It comes with the plate.`;
  });

function percent(chance) {
  const rounded = Math.round(100 * chance);
  return rounded < 1 ? "under 1" : rounded > 99 ? "over 99" : rounded;
}

const isOverContexts = () => problem.variables.some(({ name, role }) => role === "context" && !(name in answer.point));

function limit(name) {
  const chance = answer.chances[name];
  return chance === undefined ? nothing : html`<p class=${chance < 0.5 ? "notice caution" : ""}>Chance of meeting its limit: <b>${percent(chance)} %</b>.</p>`;
}

const grade = (name, levels) => html`<h3>${name}</h3>
  <p>${chips(Object.fromEntries(Object.entries(levels).map(([level, chance]) => [level, `${percent(chance)} %`])))}</p>
  ${limit(name)}`;

function prediction([name, { mean, low, high, levels }]) {
  if (Object.keys(levels).length) return grade(name, levels);
  const best = isOverContexts() ? undefined : status.best?.values[name];
  const [from, to] = [Math.min(low, best ?? low), Math.max(high, best ?? high)];
  const at = (value) => (to > from ? (100 * (value - from)) / (to - from) : 50);
  return html`<h3>${name}</h3>
    <p class="verdict"><b>${shown(mean, 4)}</b>, with 95 % between ${shown(low, 3)} and ${shown(high, 3)} ${isOverContexts() ? "over all contexts" : "for the next measurement"}</p>
    ${limit(name)}
    <div class="interval" aria-hidden="true">
      <span class="range" style="left: ${at(low)}%; width: ${at(high) - at(low)}%"></span>
      <span class="mean" style="left: ${at(mean)}%"></span>
      ${best === undefined ? nothing : html`<span class="best" style="left: ${at(best)}%"></span>`}
    </div>
    ${best === undefined ? nothing : html`<p class="soft">The orange line is the best recipe so far, which gave ${shown(best, 4)}.</p>`}`;
}

function answerView() {
  const nearest = html`<button class="link" @click=${() => openJob(answer.nearest, () => {})}>the nearest result</button>`;
  return html`<div id="answer" aria-busy=${answer.asked !== JSON.stringify(point)}>
    ${Object.entries(answer.predicted).map(prediction)}
    <p>Chance of failure: <b>${percent(answer.chance_of_failure)} %</b>, going by the jobs so far.</p>
    ${answer.far_from_data
      ? html`<p class="notice caution" style="white-space: normal">It is far from all data, so this is a guess. ${answer.far_from_data} See ${nearest}.</p>`
      : html`<p>It is near what has been measured. See ${nearest}.</p>`}
    ${answer.breaks ? html`<p class="notice caution">It breaks ${answer.breaks}.</p>` : nothing}
  </div>`;
}

const page = () => html`<div class="pair from-top">
  <section>
    <h2>What if the recipe were this?</h2>
    ${recipeFields(problem, point, change, UNSET)}
    <div class="controls">
      ${best ? html`<button class="quiet" @click=${() => change(shownPoint(best))}>Back to the best</button>` : nothing}
      ${ifWriting(html`<button class="quiet" @click=${add}>Add it to the plate</button>`)}
    </div>
    ${adding.view()}
  </section>
  <section>
    <h2>What to expect</h2>
    <div aria-live="polite">${answer ? answerView() : nothing}</div>
    ${predicting.view()}
  </section>
</div>
${answer ? contour.view(problem) : nothing}`;

/** What has a role stays unset until the user sets it. */
function shownPoint(given = {}) {
  const unset = problem.variables.filter(({ name, role }) => role && given[name] == null);
  return { ...completed(problem, given), ...Object.fromEntries(unset.map(({ name }) => [name, null])) };
}

/** With contexts or tolerances, no single result is the best recipe. */
async function bestRecipe() {
  const isRobust = problem.variables.some(({ role, tolerance }) => role === "context" || tolerance);
  return (isRobust && status.best ? await post("/best-for", { values: {} }, false) : status.best)?.point;
}

const knowledge = () => JSON.stringify(["evaluated", "imported", "cheaper", "earlier", "version", "best"].map((key) => status?.[key]));

show(() => html`${point ? page() : nothing} ${jobDialog()}`);
keepCurrent(async () => {
  const before = knowledge();
  [{ problem }, status] = await Promise.all([get("/problem/written"), get("")]);
  const knowsMore = before !== knowledge();
  if (knowsMore) best = await bestRecipe().catch(() => undefined); // The prediction says what is wrong.
  point = shownPoint(point ?? best);
  draw();
  if (knowsMore) await predict();
});
