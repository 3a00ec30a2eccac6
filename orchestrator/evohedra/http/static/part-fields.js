// The fields of each kind of part of a problem. Each gives those that always show, and the rarer ones.

import { asTyped, marks, textOf } from "./fields.js";
import { namesOf, valueInput } from "./recipe.js";
import { checkbox, choice, field, html, nothing } from "./view.js";

const GOALS = [["maximize", "as high as possible"], ["minimize", "as low as possible"], ["match", "close to a value"]];
const VARIABLE_TYPES = [["continuous", "a number"], ["integer", "a whole number"], ["discrete", "one of some numbers"], ["categorical", "one of some labels"], ["mixture", "a mixture"]];
const RULE_TYPES = [["formula", "a limit on a formula"], ["linear", "a limit on a sum"], ["count", "how many ingredients"], ["forbid", "a forbidden combination"], ["stock", "a stock that is used up"], ["distinct", "few settings in a batch"]];
const ROLES = [["", "chosen by the search"], ["context", "a context: the answer must serve all its values"], ["measured", "measured with the result"]];
const OVER = [["", "the mean of a goal, the worst of a limit"], ["mean", "the mean"], ["worst", "the worst"]];
const MAX_DESCRIBED_CELLS = 600;
const WIDEST_AMOUNT = 1e12;

/** For each variable, the labels that had no descriptors at any time, and so keep their fields. */
const undescribed = new WeakMap();

const row = (...controls) => html`<div class="controls from-top">${controls}</div>`;
const isRange = (type) => ["continuous", "integer"].includes(type);

/** Another type keeps only what still means the same. */
function typeMenu(fields, label, types, kept) {
  const choose = (type) => {
    const stays = kept(type);
    for (const key of Object.keys(fields.item)) if (!stays.includes(key)) delete fields.item[key];
    fields.set("type", type);
  };
  return field(label, choice(types, fields.item.type, choose));
}

export function objective(fields, form) {
  const { item } = fields;
  const onGoal = (goal) => {
    if (goal !== "match") delete item.value;
    fields.set("goal", goal);
  };
  const level = (key, label) => (item.levels ? fields.menu(key, label, [["", "any"], ...new Set([...item.levels, item[key] ?? []].flat())]) : fields.number(key, label));
  const hasLimit = (item.min ?? item.max ?? null) !== null;
  const noGoal = ["", hasLimit ? "keep it within its limits" : "only record it"];
  const main = [
    form.nameOfPart(fields),
    field("Goal", choice([noGoal, ...GOALS], item.goal ?? "", onGoal), fields.mistakes("goal")),
    item.goal === "match" ? level("value", "Value") : nothing,
    level("min", "Must be at least"),
    level("max", "Must be at most"),
  ];
  const more = () =>
    row(
      fields.pair("range", ["Lowest possible", "Highest possible"]),
      fields.text("formula", "Computed by a formula", 30),
      fields.list("levels", "Or its grades, from the lowest"),
      fields.menu("over", "Over contexts and tolerances, take", OVER),
    );
  return [main, more, item.levels || item.formula];
}

export function variable(fields, form) {
  const { item } = fields;
  const kept = (type) => ["name", "was", "when", "shared", ...(type === "mixture" ? [] : ["role"]), ...(isRange(type) && isRange(item.type) ? ["bounds", "step", "log", "assume", "tolerance"] : [])];
  const range = () => [fields.pair("bounds", ["From", "To"]), fields.number("step", "Step")];
  const own = {
    continuous: range,
    integer: range,
    discrete: () => fields.list("values", "Numbers", asTyped),
    categorical: () => fields.list("values", "Labels"),
    mixture: () => [fields.list("components", "Components"), fields.number("total", "Total"), fields.number("step", "Step"), fields.pair("active", ["Fewest at once", "Most at once"], [1, item.components?.length ?? 1]), fields.number("min_amount", "Least amount")],
  }[item.type];
  const isMixture = item.type === "mixture";
  const hasLabels = isMixture || item.type === "categorical";
  const more = () => [
    row(
      isRange(item.type) ? fields.tick("log", "Search by ratios") : nothing,
      fields.tick("shared", "One value for a whole batch"),
      isMixture ? fields.list("slots", "Slots of a plate, such as M1") : [(hasLabels ? fields.text : fields.number).call(fields, "assume", "Value in earlier results"), fields.menu("role", "Its value is", ROLES)],
      isMixture || isRange(item.type) ? fields.number("tolerance", "It may wander by (an amount, or 5%)") : nothing,
    ),
    isMixture ? componentBounds(fields) : nothing,
    hasLabels ? [form.renamingOfLabels(fields), descriptors(fields, form)] : nothing,
    fields.when("It exists only when", form.problem.variables),
  ];
  return [[form.nameOfPart(fields), typeMenu(fields, "It is", VARIABLE_TYPES, kept), own()], more, item.when || item.role || item.tolerance || typeof item.descriptors === "string" && item.descriptors !== "elements"];
}

function componentBounds(fields) {
  const { components = [], total = 1 } = fields.item;
  const bounds = fields.inside("bounds");
  const widest = [0, typeof total === "number" ? total : WIDEST_AMOUNT];
  const ofComponent = (name) => html`<div class="controls from-top pair-of-fields">
    ${bounds.pair(name, [`Least ${name}`, `Most ${name}`], widest)} ${components.includes(name) ? nothing : bounds.removal(`the bounds of ${name}`, () => bounds.set(name, null))}
  </div>`;
  const names = [...new Set([...components, ...Object.keys(bounds.item)])];
  const pairs = names.map(ofComponent);
  return [marks(bounds.mistakes()), html`<div class="controls">${pairs}</div>`];
}

function descriptors(fields, form) {
  const given = fields.item.descriptors;
  const isElements = given === "elements";
  const byLabel = typeof given === "string" ? nothing : descriptorTable(fields);
  return [
    row(checkbox("They are chemical elements", isElements, (isTicked) => fields.set("descriptors", isTicked ? "elements" : null)), isElements ? nothing : form.upload(fields, "descriptors", "A table of descriptors")),
    byLabel,
    marks(fields.mistakes("descriptors")),
  ];
}

/** Of a long list, only the labels that have no descriptors yet. */
function descriptorTable(fields) {
  const rows = fields.inside("descriptors");
  const labels = [...new Set(fields.item.components ?? fields.item.values ?? [])];
  const names = [...new Set(["smiles", ...Object.values(rows.item).flatMap(Object.keys)])];
  const isLong = labels.length * names.length > MAX_DESCRIBED_CELLS;
  const unfinished = undescribed.get(fields.item) ?? new Set();
  undescribed.set(fields.item, unfinished);
  labels.filter((label) => !rows.item[label]).forEach((label) => unfinished.add(label));
  const listed = isLong ? labels.filter((label) => unfinished.has(label)).slice(0, MAX_DESCRIBED_CELLS / names.length + 1) : labels;
  const cell = (label) => (name) => {
    const own = rows.inside(label);
    const title = name === "smiles" ? `SMILES of ${label}` : `${name} of ${label}`;
    return name === "smiles" ? own.text(name, title, 22) : own.number(name, title);
  };
  const add = (name) => name && labels.length && rows.set(labels[0], { [name]: null, ...rows.item[labels[0]] });
  return html`${isLong ? html`<p class="soft">${Object.keys(rows.item).length} labels are described. A table changes them.</p>` : nothing}
    ${listed.map((label) => row(names.map(cell(label))))}
    ${isLong || !labels.length ? nothing : row(fields.input("Add a descriptor called", "", null, [], 12, add), fields.item.descriptors ? fields.removal("all descriptors", () => fields.set("descriptors", null)) : nothing)}`;
}

export function rule(fields, form) {
  const { item } = fields;
  const { variables } = form.problem;
  const named = (some) => some.flatMap(namesOf).filter(Boolean);
  const amounts = named(variables.filter((one) => one.type !== "categorical" && one.type !== "discrete"));
  const limits = () => [fields.number("min", "At least"), fields.number("max", "At most")];
  const own = {
    formula: () => [fields.text("formula", "Formula", 30), limits()],
    linear: () => [terms(fields, named(variables.filter((one) => one.type !== "categorical"))), limits()],
    count: () => [limits(), fields.names("of", "Of these", amounts)],
    forbid: () => [fields.names("present", "Never all of these together", amounts), fields.when("When", variables)],
    stock: () => [fields.text("formula", "What one job uses", 24), fields.number("max", "What there is"), fields.menu("per", "For", [["campaign", "the campaign"], ["batch", "each batch"]])],
    distinct: () => [fields.number("max", "At most so many"), fields.names("of", "Different settings of", variables.map((one) => one.name).filter(Boolean))],
  }[item.type];
  const eachJob = () => fields.menu("each_job", "Jobs that share a sample", [["", "as usual"], [false, "use it once"], [true, "each use it"]]);
  const more = () => [item.type === "stock" ? row(eachJob()) : nothing, fields.when("It holds only when", variables)];
  const kept = (type) => (["formula", "linear"].includes(type) && ["formula", "linear"].includes(item.type) ? ["min", "max", "when"] : []);
  return [[typeMenu(fields, `Rule ${fields.place[1] + 1} is`, RULE_TYPES, kept), own()], ["forbid", "distinct"].includes(item.type) ? null : more, item.when];
}

function terms(fields, numbers) {
  const factors = fields.inside("terms");
  const setFactor = (name) => (text) => {
    factors.item[name] = asTyped(text);
    factors.changed();
  };
  const term = (name) => html`<div class="controls from-top pair-of-fields">
    ${factors.input(`Factor of ${name}`, factors.item[name], setFactor(name), factors.mistakes(name))} ${factors.removal(`${name} from the sum`, () => factors.set(name, null))}
  </div>`;
  const listed = Object.keys(factors.item).map(term);
  const others = numbers.filter((name) => !(name in factors.item));
  return [listed, field("Add to the sum", choice([["", "choose"], ...others], "", (name) => factors.set(name, 1)), factors.mistakes())];
}

export const derived = (fields, form) => [[form.nameOfPart(fields), fields.text("formula", "Formula", 30)]];

export function control(fields, form) {
  const recipe = fields.inside("recipe");
  const variables = form.problem.variables.filter(({ name, shared, role }) => name && !shared && role !== "measured");
  const inputs = variables.flatMap((one) => namesOf(one).map((name) => field(name, valueInput(one, recipe.item[name], (value) => recipe.set(name, value), ""), recipe.mistakes(name))));
  const gone = Object.keys(recipe.item).filter((name) => !variables.flatMap(namesOf).includes(name));
  const removals = gone.map((name) => html`<button class="quiet small remove" @click=${() => recipe.set(name, null)}>Remove ${name} = ${textOf(recipe.item[name])}</button>`);
  return [[fields.text("name", "Name"), fields.number("count", "Number of wells"), inputs, removals]];
}

export const fidelity = (fields) => [[fields.text("name", "Name"), fields.number("cost", "Cost of a job")]];
