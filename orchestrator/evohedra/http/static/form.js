// The form for a problem. The server checks it after every edit, and says where its mistakes are.

import { Refusal, download, request } from "./api.js";
import { Fields, marks } from "./fields.js";
import { fileInput, inBase64 } from "./files.js";
import * as parts from "./part-fields.js";
import { Review } from "./review.js";
import { definition, listOfTables, remainingFields } from "./schema-fields.js";
import { Activity, chips, debounced, draw, field, html, ifWriting, nothing, plural, repeat } from "./view.js";

const CHECK_MILLISECONDS = 400;
const MAX_RENAMED = 60;
const LISTS = ["objectives", "variables", "constraints", "derived", "controls", "fidelities"];
const FORMULA_HINT = "A formula is arithmetic on names, such as 0.3 * Pt + Ni. Put a name that has spaces or brackets in backticks: `flow rate`.";

const baseName = (path) => path.split(/[\\/]/).at(-1);

export class ProblemForm {
  problem;
  /** The problem as it was before any edit. Its parts are renamed, and not replaced, by typing over their names. */
  base;
  /** The tables that it may name, in base64. */
  files = {};
  /** For a part that was guessed, by its name in `base`, what from. */
  reasons = new Map();
  /** The server's last answer, with the problem that it was `asked`. */
  answer = null;
  checking = new Activity();
  #review = new Review();
  #saving = new Activity();
  #checkSoon = debounced(() => this.check(), CHECK_MILLISECONDS);
  #uploads = 0;
  #requests = Promise.resolve();
  #namesBeforeTyping = new WeakMap();

  /** `isStored` says whether `base` is a campaign's. `onChange` hears of each edit, and whether that was of a file. */
  constructor(reviewUrl, isStored, onChange) {
    Object.assign(this, { reviewUrl, isStored, onChange });
  }

  load(problem, base) {
    Object.assign(this, { problem: structuredClone(problem), base, answer: null });
    this.#review = new Review();
    this.check();
    draw();
  }

  get #question() {
    return JSON.stringify([this.problem, this.#uploads]);
  }

  get isChecked() {
    return this.answer?.asked === this.#question && !this.answer.mistakes.length;
  }

  /** With its numbers as the server has read them, and with the tables that it names. */
  get submission() {
    return this.#withFiles(this.answer.problem);
  }

  #withFiles(problem) {
    const named = [problem.allowed_points, problem.pipetting?.stocks, ...(problem.variables ?? []).map((one) => one.descriptors)];
    const found = named.filter((path) => typeof path === "string" && baseName(path) in this.files);
    return { ...problem, files: Object.fromEntries(found.map((path) => [path, this.files[baseName(path)]])) };
  }

  /** One at a time, so that a slow check is not piled on by the edits after it. */
  #inTurn(busy, work) {
    return (this.#requests = this.#requests.then(() => this.checking.run(busy, work)));
  }

  /** Resolves to whether the problem has no mistakes. */
  async check() {
    await this.#inTurn("Checking", async () => {
      while (this.reviewUrl && this.answer?.asked !== this.#question) {
        const asked = this.#question;
        const answer = await (await request(this.reviewUrl, { method: "POST", json: this.#withFiles(this.problem) })).json();
        if (asked !== this.#question) continue;
        this.answer = { ...answer, asked };
        this.#review = new Review(answer.mistakes);
      }
    });
    return this.isChecked;
  }

  /** Throws unless it has no mistakes, and then shows the first. */
  async requireSound() {
    if (await this.check()) return;
    document.querySelector(".mistake")?.scrollIntoView({ block: "center" });
    throw new Refusal(this.checking.message || "Nothing was stored, since the form had mistakes. Mend any that are marked in red, and try again.");
  }

  changed(ofFile = false) {
    this.#uploads += ofFile;
    this.onChange(ofFile);
    draw();
    this.#checkSoon();
  }

  async addFiles(...files) {
    for (const file of files) this.files[file.name] = await inBase64(file);
    this.changed(true);
  }

  // Renaming.

  /** The server puts new names into every rule and formula. Edits made meanwhile are kept. */
  #renameEverywhere(renames) {
    this.#inTurn("Renaming", async () => {
      for (;;) {
        const asked = JSON.stringify(this.problem);
        const renamed = await (await request("/v1/problems/rename", { method: "POST", json: { problem: this.problem, renames } })).json();
        if (asked === JSON.stringify(this.problem)) return this.#adopt(renamed);
      }
    });
  }

  /** Each part stays the same object, so that its card and the focus stay too. */
  #adopt(problem) {
    for (const [key, value] of Object.entries(problem)) {
      if (LISTS.includes(key)) value.forEach((part, index) => Object.assign(this.problem[key][index], part));
      else this.problem[key] = value;
    }
    this.changed();
  }

  #countNamed(name) {
    const named = ["objectives", "variables", "derived"].flatMap((key) => this.problem[key] ?? []);
    return named.filter((part) => part.name === name || part.components?.includes(name)).length;
  }

  /** To type over a name renames that thing. The rules follow when the field is left. */
  nameOfPart(fields) {
    const { item, place: [section] } = fields;
    const onText = (name) => {
      const isFirstKey = !this.#namesBeforeTyping.has(item);
      if (isFirstKey) this.#namesBeforeTyping.set(item, { name: item.name, was: item.was ?? this.base[section]?.find((part) => part.name === item.name)?.name });
      const { was } = this.#namesBeforeTyping.get(item);
      if (section !== "derived") fields.set("was", was === name ? null : was);
      fields.set("name", name);
    };
    const onLeave = (name) => {
      const old = this.#namesBeforeTyping.get(item)?.name;
      if (this.#countNamed(name) !== 1) return; // It keeps its old name in the rules until it has one of its own.
      this.#namesBeforeTyping.delete(item);
      if (old && !this.#countNamed(old)) this.#renameEverywhere({ names: { [old]: name } });
    };
    return fields.input("Name", item.name, onText, fields.mistakes("name"), 16, onLeave);
  }

  /** Editing a line could be a new name or another substance, so renaming has fields of its own. */
  renamingOfLabels(fields) {
    const variable = fields.item;
    const key = variable.type === "mixture" ? "components" : "values";
    const before = this.base.variables.find((one) => one.name === (variable.was ?? variable.name))?.[key] ?? [];
    const labels = (variable[key] ?? []).filter((label) => before.includes(variable.were?.[label] ?? label));
    // A table's labels are imported as they stand, so those can be renamed only afterwards.
    if (!labels.length || labels.length > MAX_RENAMED || (key === "values" && !this.isStored)) return nothing;
    const rename = (old) => (name) => {
      if (!name || variable[key].includes(name)) return draw();
      const { [old]: was = old, ...others } = variable.were ?? {};
      variable[key] = variable[key].map((label) => (label === old ? name : label));
      fields.set("were", was === name ? others : { ...others, [name]: was });
      this.#renameEverywhere(key === "components" ? { names: { [old]: name } } : { labels: { [variable.name]: { [old]: name } } });
    };
    return html`<div class="controls">${labels.map((label) => fields.input(`Rename ${variable.were?.[label] ?? label} to`, label, null, [], 12, rename(label)))}</div>`;
  }

  // The sections.

  #fields() {
    return new Fields(this.problem, [], this.#review, () => this.changed());
  }

  /** For a key that may name a table. */
  upload(fields, key, label) {
    const given = fields.item[key];
    const take = (file) => {
      fields.set(key, file.name);
      this.addFiles(file);
    };
    const named = typeof given === "string" ? html`<p>${baseName(given)} ${fields.removal(baseName(given), () => fields.set(key, null))}</p>` : nothing;
    return html`<div>${field(label, fileInput(take), typeof given === "string" ? fields.mistakes(key) : [])}${named}</div>`;
  }

  #list(key, fieldsOf, additions) {
    const top = this.#fields();
    const items = this.problem[key] ?? [];
    const setItems = (others) => {
      // The marks of the other parts stay, at their new places.
      const moved = (one) => (one.place[0] === key && one.place.length > 1 ? { ...one, place: one.place.with(1, others.indexOf(items[one.place[1]])) } : one);
      this.#review = new Review(this.#review.mistakes.map(moved).filter(({ place }) => place[1] !== -1));
      if (others.length || ["objectives", "variables"].includes(key)) this.problem[key] = others;
      else delete this.problem[key];
      this.changed();
    };
    const card = (item, index) => {
      const fields = top.at(key, index);
      const isWrong = this.#review.has(fields.place);
      const [main, more, isInUse] = fieldsOf(fields, this);
      const name = key === "constraints" ? `rule ${index + 1}` : ((this.#namesBeforeTyping.get(item) ?? item).name ?? "the new one");
      const reason = this.reasons.get(item.was ?? item.name ?? JSON.stringify(item));
      return html`<div class="item ${isWrong ? "wrong" : ""}" role="group" aria-label=${name}>
        <div class="controls from-top">${main} ${ifWriting(fields.removal(name, () => setItems(items.toSpliced(index, 1))))}</div>
        ${reason ? html`<p class="soft">Guessed: ${reason}.</p>` : nothing}
        ${more ? fields.fold("More", more, { isInUse }) : nothing} ${marks(fields.mistakes())}
      </div>`;
    };
    const add = (item) => {
      setItems([...items, item]);
      [...document.querySelectorAll(`#${key} > .item`)].at(-1).querySelector("input, select").focus();
    };
    const cards = items.map(card);
    return html`<div id=${key}>
      ${repeat(items, (item) => item, (_, index) => cards[index])} ${marks(top.mistakes(key))}
      ${ifWriting(html`<div class="controls">${additions.map(([label, item]) => html`<button class="quiet" @click=${() => add({ ...item })}>${label}</button>`)}</div>`)}
    </div>`;
  }

  #search() {
    const fields = this.#fields().inside("search");
    const common = [fields.number("batch", "Experiments at once"), fields.number("budget", "Experiments in all"), fields.number("target", "Stop at this result")];
    const rare = () => remainingFields(fields, definition("Search"), ["batch", "budget", "target"]);
    return html`<div class="controls from-top">${common}</div>${fields.fold("When and how to search", rare)} ${marks(fields.mistakes())}`;
  }

  #allowedPoints() {
    const top = this.#fields();
    const listed = Array.isArray(this.problem.allowed_points) && html`<p>${plural(this.problem.allowed_points.length, "recipe")} ${top.removal("the list of recipes", () => top.set("allowed_points", null))}</p>`;
    return [this.upload(top, "allowed_points", "A table of the only recipes that may be suggested"), listed || nothing, marks(top.mistakes("allowed_points"))];
  }

  #pipetting() {
    const fields = this.#fields().inside("pipetting");
    return [
      this.upload(fields, "stocks", "A table of stock solutions"),
      typeof fields.item.stocks === "string" ? nothing : listOfTables(fields, "stocks", [definition("StockSolution")], "stock solutions"),
      remainingFields(fields, definition("Pipetting"), ["stocks", "volumes"]),
      marks(fields.mistakes()),
      this.problem.pipetting ? html`<p><button class="quiet small" @click=${() => this.#fields().set("pipetting", null)}>Remove all pipetting</button></p>` : nothing,
    ];
  }

  #rarerSections() {
    const fold = (key, summary, hint, contents) => this.#fields().fold(summary, () => html`<p class="soft">${hint}</p>${contents()}`, { keys: [key], isInUse: key in this.problem && key !== "pipetting" });
    return [
      fold("derived", "Values that follow from a recipe", "Such as its cost. Rules and results can use them.", () => this.#list("derived", parts.derived, [["Add a value", {}]])),
      fold("controls", "Controls", "They go on every plate, and show how plates differ. One without a recipe is a blank.", () => this.#list("controls", parts.control, [["Add a control", {}]])),
      fold("allowed_points", "A catalogue", "Variables that it has no column for stay free.", () => this.#allowedPoints()),
      fold("fidelities", "Cheaper ways to evaluate", "List them from the cheapest to the one that counts.", () => this.#list("fidelities", parts.fidelity, [["Add a fidelity", {}]])),
      fold("pipetting", "Pipetting", "Every suggestion can then be pipetted, and each plate has a worklist.", () => this.#pipetting()),
    ];
  }

  #examples() {
    const { examples = [], warnings = [] } = this.answer ?? {};
    const components = this.problem.variables.flatMap((variable) => variable.components ?? []);
    const present = (point) => Object.fromEntries(Object.entries(point).filter(([name, value]) => value !== null && (value || !components.includes(name))));
    return html`${marks(this.#review.take([]))} ${examples.map((point) => html`<p>${chips(present(point))}</p>`)}
      ${warnings.map((text) => html`<p class="notice caution">${text}</p>`)} ${this.#review.mistakes.length ? html`<p class="soft">They follow when all that is red is mended.</p>` : nothing}`;
  }

  nameField() {
    return this.#fields().text("name", "Name of the campaign", 28);
  }

  /** For the bar at the foot of the page. */
  standing() {
    const count = this.#review.mistakes.length;
    const goThere = () => document.querySelector(".mistake")?.scrollIntoView({ block: "center" });
    if (this.checking.failed) return html`<span class="mistake">It could not be checked. ${this.checking.message.split(". ")[0]}.</span>`;
    if (count) return html`<button class="link" @click=${goThere}>${plural(count, "thing")} to mend</button>`;
    return this.checking.busy ? html`<small class="busy">${this.checking.busy}</small>` : nothing;
  }

  downloadButton() {
    const save = () =>
      this.#saving.run("", async () => {
        if (this.reviewUrl) await this.requireSound();
        await download("/v1/problems/file", { method: "POST", json: this.answer?.problem ?? this.problem });
      });
    return html`<button class="quiet" @click=${save}>Download as a problem file</button>${this.#saving.view()}`;
  }

  /** `top` draws what comes before the sections. */
  view(top = () => nothing) {
    this.#review.rewind();
    const section = (title, hint, contents, id = nothing) => html`<section id=${id}><h2>${title}</h2>${hint ? html`<p class="soft">${hint}</p>` : nothing}${contents}</section>`;
    const variables = [["Add a number", { type: "continuous" }], ["Add a choice of labels", { type: "categorical" }], ["Add a mixture", { type: "mixture", total: 100, step: 1 }]];
    return [
      top(),
      section("What you measure", "At least one result needs a goal.", this.#list("objectives", parts.objective, [["Add a result", {}]])),
      section("What can vary", "The step is the smallest change that you can set.", this.#list("variables", parts.variable, variables)),
      section("Rules", `Every suggestion obeys them. ${FORMULA_HINT}`, this.#list("constraints", parts.rule, [["Add a rule", { type: "formula" }]])),
      section("How much to do", "", this.#search()),
      section("Less often needed", "", this.#rarerSections()),
      this.reviewUrl ? section("Example recipes", "", this.#examples(), "examples") : nothing,
    ];
  }
}
