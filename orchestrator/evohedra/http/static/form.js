// The form for a problem. The server checks it after every edit, and says where its mistakes are.

import { download, request } from "./api.js";
import { Fields, numberOf } from "./fields.js";
import { chosen, namesOf, valueInput } from "./recipe.js";
import { inWords } from "./remedies.js";
import { Activity, checkbox, chips, choice, debounced, draw, field, html, ifWriting, nothing, repeat } from "./view.js";

const GOALS = [["", "only record it"], ["maximize", "as high as possible"], ["minimize", "as low as possible"], ["match", "close to a value"]];
const VARIABLE_TYPES = [["continuous", "a number"], ["integer", "a whole number"], ["discrete", "one of some numbers"], ["categorical", "one of some labels"], ["mixture", "a mixture"]];
const RULE_TYPES = [["formula", "a limit on a formula"], ["count", "how many ingredients"], ["forbid", "a forbidden combination"], ["stock", "a stock that is used up"], ["distinct", "few settings in a batch"]];
const ROLES = [["", "chosen by the search"], ["context", "a context: the answer must serve all its values"], ["measured", "measured with the result"]];
const OVER = [["", "the mean of a goal, the worst of a limit"], ["mean", "the mean"], ["worst", "the worst"]];
const MAX_RENAMED = 60;
const KEPT_SECTIONS = { pipetting: "pipetting", fidelities: "fidelities", allowed_points: "a list of allowed points" };
const NEEDS_NUMBER = ["float_type", "float_parsing", "int_type", "int_parsing"];

/** Beside its own field, a mistake needs no place. */
function causeOf({ code, cause, values }) {
  if (code === "missing") return "This needs a value.";
  return NEEDS_NUMBER.includes(code) ? (["None", "''"].includes(values.found) ? "This needs a number." : `${values.found} is not a number.`) : cause;
}

export class ProblemForm {
  review = null;
  checking = new Activity();
  #saving = new Activity();
  #checkSoon = debounced(() => this.check(), 150);
  #used = new Set();

  #renaming = Promise.resolve();

  /** `reasons` say, for a variable or objective that was guessed, what from. `stored` is the version that is being changed. */
  constructor(problem, reviewUrl, reasons = new Map(), stored = null) {
    Object.assign(this, { problem, reviewUrl, reasons, stored });
    this.check();
  }

  /** Resolves to whether the problem, as it stood, has no mistakes. */
  async check() {
    let review = null;
    await this.#renaming;
    const asked = JSON.stringify(this.problem);
    if (this.reviewUrl) {
      await this.checking.run("Checking", async (isLatest) => {
        review = await (await request(this.reviewUrl, { method: "POST", json: JSON.parse(asked) })).json();
        if (isLatest()) this.review = { ...review, asked };
      });
    }
    return review?.mistakes.length === 0;
  }

  changed() {
    draw();
    this.#checkSoon();
  }

  /** The server puts new names into every rule and formula. Edits made meanwhile are kept. */
  #renameEverywhere(renames) {
    this.#renaming = this.#renaming.then(() =>
      this.checking.run("Renaming", async () => {
        for (;;) {
          const asked = JSON.stringify(this.problem);
          const renamed = await (await request("/v1/problems/rename", { method: "POST", json: { problem: this.problem, renames } })).json();
          if (asked === JSON.stringify(this.problem)) return this.#adopt(renamed);
        }
      }),
    );
  }

  /** Each part stays the same object, so that its card and the focus stay too. */
  #adopt(problem) {
    for (const [key, value] of Object.entries(problem)) {
      if (["objectives", "variables", "constraints", "derived", "controls"].includes(key)) value.forEach((part, index) => Object.assign(this.problem[key][index], part));
      else this.problem[key] = value;
    }
    this.changed();
  }

  #isUsed(name) {
    const parts = ["objectives", "variables", "derived"].flatMap((key) => this.problem[key] ?? []);
    return parts.some((part) => part.name === name || part.components?.includes(name));
  }

  /** To type over a name renames that thing. */
  #name(fields, key) {
    const { item } = fields;
    return fields.input("Name", item.name, (name) => {
      const old = item.name;
      const isFree = !this.#isUsed(name);
      const was = item.was ?? this.stored?.[key]?.find((part) => part.name === old)?.name;
      if (key !== "derived") fields.set("was", was !== name && was);
      fields.set("name", name);
      if (old && name && isFree && !this.#isUsed(old)) this.#renameEverywhere({ names: { [old]: name } });
    }, fields.mistakes("name"), 16);
  }

  /** Editing a line could be a new name or another substance, so renaming has fields of its own. */
  #renameLabels(fields, variable) {
    const stored = this.stored?.variables.find((one) => one.name === (variable.was ?? variable.name));
    const storedLabels = stored?.components ?? stored?.values ?? [];
    const key = variable.type === "mixture" ? "components" : "values";
    const labels = (variable[key] ?? []).filter((label) => storedLabels.includes(variable.were?.[label] ?? label));
    if (!labels.length || labels.length > MAX_RENAMED) return nothing;
    const rename = (old) => (name) => {
      if (!name || variable[key].includes(name)) return this.changed();
      const { [old]: was = old, ...others } = variable.were ?? {};
      variable[key] = variable[key].map((label) => (label === old ? name : label));
      fields.set("were", was === name ? others : { ...others, [name]: was });
      this.#renameEverywhere(key === "components" ? { names: { [old]: name } } : { labels: { [variable.name]: { [old]: name } } });
    };
    return html`<div class="controls">${labels.map((label) => fields.input(`Rename ${variable.were?.[label] ?? label} to`, label, rename(label), [], 12))}</div>`;
  }

  /** Each mistake is shown once, at the narrowest place that the form has for it. */
  #take(...place) {
    const found = (this.review?.mistakes ?? []).filter((one) => !this.#used.has(one) && place.every((key, depth) => one.place[depth] === key));
    found.forEach((one) => this.#used.add(one));
    const isBesideItsField = typeof place.at(-1) === "string" && place.length > 1;
    return [...new Set(found.map((one) => inWords(isBesideItsField ? { ...one, where: "", cause: causeOf(one) } : one)))];
  }

  #mistakes(...place) {
    return this.#take(...place).map((text) => html`<p class="mistake" role="alert">${text}</p>`);
  }

  #section(key, title, hint, fieldsOf, additions) {
    const items = this.problem[key] ?? [];
    const setItems = (others) => {
      this.problem[key] = others;
      this.review = null; // Its places are those of the old list.
      this.changed();
    };
    const card = (item, index) => {
      const isWrong = this.review?.mistakes.some(({ place }) => place[0] === key && place[1] === index);
      const fields = new Fields(item, (name) => this.#take(key, index, name), () => this.changed());
      const [main, more] = fieldsOf(fields, item);
      const name = item.name ?? (key === "constraints" ? `rule ${index + 1}` : "the new one");
      return html`<div class="item ${isWrong ? "wrong" : ""}" role="group" aria-label=${name}>
        <div class="controls from-top">${main} ${ifWriting(html`<button class="quiet small remove" aria-label="Remove ${name}" @click=${() => setItems(items.toSpliced(index, 1))}>Remove</button>`)}</div>
        ${this.reasons.has(item) ? html`<p class="soft">Guessed: ${this.reasons.get(item)}.</p>` : nothing}
        ${more ? html`<details ?open=${isWrong || Boolean(item.when || item.role || item.tolerance || item.levels)}><summary>More</summary>${more}</details>` : nothing} ${this.#mistakes(key, index)}
      </div>`;
    };
    const add = async (item) => {
      setItems([...items, item]);
      [...document.querySelectorAll(`#${key} .item`)].at(-1).querySelector("input, select").focus();
    };
    const cards = items.map(card);
    return html`<section id=${key}>
      <h2>${title}</h2>
      <p class="soft">${hint}</p>
      ${repeat(items, (item) => item, (_, index) => cards[index])} ${this.#mistakes(key)}
      ${ifWriting(html`<div class="controls">${additions.map(([label, make]) => html`<button class="quiet" @click=${() => add(make())}>${label}</button>`)}</div>`)}
    </section>`;
  }

  #objective(fields, objective) {
    const onGoal = (goal) => {
      if (goal !== "match") delete objective.value;
      fields.set("goal", goal);
    };
    const level = (key, label) => (objective.levels ? fields.menu(key, label, [["", "any"], ...objective.levels]) : fields.number(key, label));
    const isRobust = this.problem.variables.some(({ role, tolerance }) => role === "context" || tolerance);
    return [
      [
        this.#name(fields, "objectives"),
        field("Goal", choice(GOALS, objective.goal ?? "", onGoal), fields.mistakes("goal")),
        objective.goal === "match" ? level("value", "Value") : nothing,
        level("min", "Must be at least"),
        level("max", "Must be at most"),
      ],
      html`<div class="controls from-top">${fields.pair("range", ["Lowest possible", "Highest possible"])} ${fields.text("formula", "Computed by a formula", 30)}
        ${fields.list("levels", "Or its grades, from the lowest")} ${isRobust || objective.over ? fields.menu("over", "Over contexts and tolerances, take", OVER) : nothing}</div>`,
    ];
  }

  /** Another type keeps only what still means the same. */
  #typeMenu(fields, item, label, types, kept) {
    return field(label, choice(types, item.type, (type) => {
      const stays = kept(type);
      for (const key of Object.keys(item)) if (!stays.includes(key)) delete item[key];
      fields.set("type", type);
    }));
  }

  #variable(fields, variable) {
    const isRange = (type) => ["continuous", "integer"].includes(type);
    const kept = (type) => ["name", "was", "when", "shared", ...(type === "mixture" ? [] : ["role"]), ...(isRange(type) && isRange(variable.type) ? ["bounds", "step", "log", "assume", "tolerance"] : [])];
    const range = () => [fields.pair("bounds", ["From", "To"]), fields.number("step", "Step")];
    const own = {
      continuous: range,
      integer: range,
      discrete: () => fields.list("values", "Numbers", numberOf),
      categorical: () => fields.list("values", "Labels"),
      mixture: () => [fields.list("components", "Components"), fields.number("total", "Total"), fields.number("step", "Step"), fields.pair("active", ["Fewest at once", "Most at once"]), fields.number("min_amount", "Least amount")],
    }[variable.type]();
    const isMixture = variable.type === "mixture";
    const earlier = variable.type === "categorical" ? fields.text : fields.number;
    const more = html`<div class="controls">
        ${isRange(variable.type) ? fields.tick("log", "Search by ratios") : nothing} ${fields.tick("shared", "One value for a whole batch")}
        ${isMixture ? nothing : earlier.call(fields, "assume", "Value in earlier results")} ${isMixture ? nothing : fields.menu("role", "Its value is", ROLES)}
        ${isMixture || isRange(variable.type) ? fields.number("tolerance", "It may wander by (an amount, or 5%)") : nothing}
      </div>
      ${isMixture ? html`<p class="soft">Messages call the number at once <code>active</code>, and the least amount <code>min_amount</code>.</p>` : nothing}
      ${isMixture ? this.#componentBounds(fields, variable) : nothing}
      ${isMixture || variable.type === "categorical" ? [this.#renameLabels(fields, variable), this.#descriptors(fields, variable)] : nothing} ${fields.when("It exists only when", this.problem.variables)}`;
    return [[this.#name(fields, "variables"), this.#typeMenu(fields, variable, "It is", VARIABLE_TYPES, kept), own], more];
  }

  #componentBounds(fields, mixture) {
    const bounds = mixture.bounds ?? {};
    const end = (name, index) =>
      fields.input(`${index ? "Most" : "Least"} ${name}`, bounds[name]?.[index], (text) => {
        const widest = [0, typeof mixture.total === "string" ? 1e12 : (mixture.total ?? 1)];
        const { [name]: old = widest, ...others } = bounds;
        const both = old.with(index, text ? numberOf(text) : widest[index]);
        fields.set("bounds", String(both) === String(widest) ? others : { ...others, [name]: both });
      });
    const names = [...new Set([...(mixture.components ?? []), ...Object.keys(bounds)])];
    return html`<div class="controls">${names.map((name) => html`<div class="controls" style="margin: 0 10px 0 0">${end(name, 0)}${end(name, 1)}</div>`)}</div>`;
  }

  #descriptors(fields, variable) {
    const isElements = variable.descriptors === "elements";
    const byLabel = isElements ? {} : (variable.descriptors ?? {});
    const lines = Object.entries(byLabel).filter(([, row]) => row.smiles).map(([label, row]) => `${label} ${row.smiles}`);
    const onLines = (typed) => {
      const rows = Object.fromEntries(Object.entries(byLabel).map(([label, { smiles, ...numbers }]) => [label, numbers]));
      for (const [, label, smiles] of typed.map((line) => line.match(/^(.*?)\s*(\S+)$/))) rows[label || smiles] = { ...rows[label], smiles };
      const isUsed = Object.values(rows).some((row) => Object.keys(row).length);
      fields.set("descriptors", isUsed && rows);
    };
    return html`<div class="controls from-top">
      ${checkbox("They are chemical elements", isElements, (isTicked) => fields.set("descriptors", isTicked && "elements"))}
      ${isElements ? nothing : fields.area("Molecules: a label and its SMILES on each line", lines, onLines)}
    </div>`;
  }

  #rule(fields, rule) {
    const variables = this.problem.variables;
    const amounts = variables.filter((one) => one.type !== "categorical" && one.type !== "discrete").flatMap(namesOf).filter(Boolean);
    const limits = () => [fields.number("min", "At least"), fields.number("max", "At most")];
    const factor = ([name, value]) => fields.input(`Factor of ${name}`, value, (text) => fields.set("terms", { ...rule.terms, [name]: numberOf(text) }));
    const own = {
      formula: () => [fields.text("formula", "Formula", 30), limits()],
      linear: () => [Object.entries(rule.terms).map(factor), limits()],
      count: () => [limits(), fields.names("of", "Of these", amounts)],
      forbid: () => [fields.names("present", "Never all of these together", amounts), fields.when("When", variables)],
      stock: () => [fields.text("formula", "What one job uses", 24), fields.number("max", "What there is"), fields.menu("per", "For", [["campaign", "the campaign"], ["batch", "each batch"]])],
      distinct: () => [fields.number("max", "At most so many"), fields.names("of", "Different settings of", variables.map((one) => one.name).filter(Boolean))],
    }[rule.type]();
    const types = rule.type === "linear" ? [["linear", "a limit on a sum"], ...RULE_TYPES] : RULE_TYPES;
    const conditions = ["forbid", "distinct"].includes(rule.type) ? [] : fields.when("It holds only when", variables);
    return [[this.#typeMenu(fields, rule, `Rule ${this.problem.constraints.indexOf(rule) + 1} is`, types, () => []), own], conditions.length ? conditions : null];
  }

  #control(fields, control) {
    const value = (variable) => (name) =>
      field(name, valueInput(variable, control.recipe?.[name], (one) => {
        const { [name]: _, ...others } = control.recipe ?? {};
        fields.set("recipe", one == null || one === "" ? others : { ...others, [name]: one });
      }));
    const variables = chosen(this.problem).variables.filter(({ name, shared }) => name && !shared);
    return [[fields.text("name", "Name"), fields.number("count", "Wells"), variables.map((variable) => namesOf(variable).map(value(variable)))]];
  }

  #search() {
    const fields = new Fields((this.problem.search ??= {}), (key) => this.#take("search", key), () => this.changed());
    return html`<section>
      <h2>How much to do</h2>
      <div class="controls from-top">${fields.number("batch", "Experiments at once")} ${fields.number("budget", "Experiments in all")} ${fields.number("target", "Stop at this result")}</div>
      ${this.#mistakes("search")}
    </section>`;
  }

  #examples() {
    const { examples = [], warnings = [] } = this.review ?? {};
    const components = this.problem.variables.flatMap((variable) => variable.components ?? []);
    const present = (point) => Object.fromEntries(Object.entries(point).filter(([name, value]) => value !== null && (value || !components.includes(name))));
    const kept = Object.keys(KEPT_SECTIONS).filter((key) => key in this.problem).map((key) => KEPT_SECTIONS[key]);
    const count = new Set(this.review?.mistakes.map((one) => one.text)).size;
    return html`<section id="examples">
      <h2>Example recipes</h2>
      ${count ? html`<p class="verdict warn">There ${count > 1 ? `are ${count} things` : "is one thing"} to mend first, marked in red.</p>` : nothing} ${this.#mistakes()}
      ${examples.map((point) => html`<p>${chips(present(point))}</p>`)} ${warnings.map((text) => html`<p class="notice caution">${text}</p>`)}
      ${kept.length ? html`<p class="soft">The problem also has ${kept.join(" and ")}, which only its file can change.</p>` : nothing}
      <div style="min-height: 2em">${this.checking.view()}</div>
    </section>`;
  }

  nameField() {
    return new Fields(this.problem, (key) => this.#take(key), () => this.changed()).text("name", "Name of the campaign", 28);
  }

  downloadButton() {
    const save = () => this.#saving.run("", async () => void (await download("/v1/problems/file", { method: "POST", json: this.problem })));
    return html`<button class="quiet" @click=${save}>Download as a problem file</button>${this.#saving.view()}`;
  }

  /** `top` draws what comes before the sections. */
  view(top = () => nothing) {
    this.#used.clear();
    const formulaHint = "A formula is arithmetic on names, such as 0.3 * Pt + Ni. Put a name that has spaces or brackets in backticks: `flow rate`.";
    return [
      top(),
      this.#section("objectives", "What you measure", "At least one result needs a goal.", (...of) => this.#objective(...of), [["Add a result", () => ({})]]),
      this.#section("variables", "What can vary", "The step is the smallest change that you can set.", (...of) => this.#variable(...of), [
        ["Add a number", () => ({ type: "continuous" })],
        ["Add a choice of labels", () => ({ type: "categorical" })],
        ["Add a mixture", () => ({ type: "mixture", total: 100, step: 1 })],
      ]),
      this.#section("constraints", "Rules", `Every suggestion obeys them. Messages call them constraints. ${formulaHint}`, (...of) => this.#rule(...of), [["Add a rule", () => ({ type: "formula" })]]),
      this.#section("derived", "Values that follow from a recipe", "Such as its cost. Rules and results can use them.", (fields) => [[this.#name(fields, "derived"), fields.text("formula", "Formula", 30)]], [["Add a value", () => ({})]]),
      this.#section("controls", "Controls", "They go on every plate, and show how plates differ. One without a recipe is a blank.", (...of) => this.#control(...of), [["Add a control", () => ({})]]),
      this.#search(),
      this.reviewUrl ? this.#examples() : nothing,
    ];
  }
}
