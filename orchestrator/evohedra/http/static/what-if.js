// Change a recipe, and see what the model expects of it.

import { get, keepCurrent, post, settings } from "./api.js";
import { Contour } from "./contour.js";
import { jobDialog, openJob } from "./job.js";
import { Recipe } from "./recipe.js";
import { afterAdding } from "./state.js";
import { Activity, chips, debounced, draw, html, ifWriting, nothing, plural, show, shown } from "./view.js";

const UNSET = { context: "all of them", measured: "as usual" };

const contour = new Contour();
const predicting = new Activity();
const adding = new Activity();
const recipe = new Recipe("what if", () => { adding.clear(); predictSoon(); }, UNSET);
let problem, status;
let answer = null;

const predict = () =>
  predicting.run(answer ? "" : "Learning from the results", async (isLatest) => {
    const asked = JSON.stringify(recipe.typed);
    try {
      const point = await recipe.read();
      const found = await post("/what-if", { point }, false);
      if (!isLatest()) return;
      answer = { ...found, asked };
      contour.follow(point);
    } catch (error) {
      if (isLatest()) answer = null;
      throw error;
    }
  });
const predictSoon = debounced(predict, 250);

const add = () =>
  adding.once("Adding it", async () => {
    const [job] = await post("/add", { points: [await recipe.toMake(problem)] });
    return `Added as ${job.id}. It comes with the plate.${await afterAdding()}`;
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
  const best = isOverContexts() ? undefined : (status.best?.adjusted[name] ?? status.best?.values[name]);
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
    ${best === undefined ? nothing : html`<p class="soft">The orange line is the best recipe so far, which gave ${shown(best, 4)}${name in status.best.adjusted ? " on an average plate" : ""}.</p>`}`;
}

function answerView() {
  const nearest = html`<button class="link" @click=${() => openJob(answer.nearest, () => {})}>the nearest result</button>`;
  return html`<div id="answer" aria-busy=${answer.asked !== JSON.stringify(recipe.typed)}>
    ${answer.violations.length ? html`<p class="notice caution" tabindex="0">${answer.violations.join("\n")}</p>` : nothing}
    ${Object.entries(answer.predicted).map(prediction)}
    <p>Chance of failure: <b>${percent(answer.chance_of_failure)} %</b>, going by the jobs so far.</p>
    ${answer.far_from_data
      ? html`<p class="notice caution" style="white-space: normal">It is far from all data, so this is a guess. ${answer.far_from_data} See ${nearest}.</p>`
      : html`<p>It is near what has been measured. See ${nearest}.</p>`}
  </div>`;
}

const page = () => html`<div class="pair from-top">
  <section>
    <h2>What if the recipe were this?</h2>
    ${recipe.view(problem.variables)}
    <div class="controls">
      ${status.best ? html`<button class="quiet" @click=${() => recipe.reset()}>Back to the best</button>` : nothing}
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
${answer ? [contour.view(problem), html`<footer class="foot narrow-only" aria-hidden="true">${inBrief()}</footer>`] : nothing}`;

/** On a phone the answer is below the fields, and so out of sight while they are changed. */
function inBrief() {
  const likeliest = (levels) => Object.entries(levels).sort(([, a], [, b]) => b - a)[0]?.[0];
  const expected = Object.entries(answer.predicted).map(([name, { mean, low, high, levels }]) => [name, likeliest(levels) ?? `${shown(mean, 4)} (${shown(low, 3)} to ${shown(high, 3)})`]);
  return html`<p>${chips(Object.fromEntries(expected))} ${answer.violations.length ? html`<span class="mistake">It breaks ${plural(answer.violations.length, "rule")}.</span>` : nothing}</p>`;
}

/** With contexts or tolerances, no single result is the best recipe. */
async function bestRecipe() {
  const best = settings.isRobust && status.best ? await post("/best-for", { values: {} }, false) : status.best;
  return best?.point;
}

const knowledge = () => JSON.stringify(["evaluated", "imported", "cheaper", "earlier", "version", "best"].map((key) => status?.[key]));

show(() => html`${problem ? page() : nothing} ${jobDialog()}`);
keepCurrent(async () => {
  const before = knowledge();
  [{ problem }, status] = await Promise.all([get("/problem/written"), get("")]);
  const knowsMore = before !== knowledge();
  if (!knowsMore) return draw();
  // The recipe that is being tried stays as it is. The prediction says what is wrong, if anything.
  if (!Object.keys(recipe.typed).length || !answer) recipe.startAt(await bestRecipe().catch(() => ({})));
  await predict();
});
