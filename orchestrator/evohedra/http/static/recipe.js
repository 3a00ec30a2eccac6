// The fields of one recipe, for any problem. The server reads them, and says which of them exist.

import { Refusal, post } from "./api.js";
import { asTyped, textOf } from "./fields.js";
import { choice, draw, field, html, nothing, remembered, shown, unlessFocused } from "./view.js";

const MAX_IN_A_MENU = 200;

export const namesOf = (variable) => variable.components ?? [variable.name];

/** The variables that are part of a recipe, and not measured with its result. */
export const chosen = (problem) => problem.variables.filter((variable) => variable.role !== "measured");

/** The control for one variable or component. With `unset`, a menu has that label for no value. */
export function valueInput(variable, value, onValue, unset = undefined) {
  if (variable.values?.length <= MAX_IN_A_MENU) {
    const others = [...(unset === undefined ? [] : [[null, unset]]), ...(value == null || variable.values.includes(value) ? [] : [[value, textOf(value)]])];
    return choice([...others, ...variable.values.map((one) => [one, textOf(one)])], value ?? null, onValue);
  }
  const convert = variable.type === "categorical" ? (text) => text || null : asTyped;
  return html`<input size="9" autocomplete="off" .value=${unlessFocused(textOf(shown(value, 12)))} @input=${({ target }) => onValue(convert(target.value.trim()))} />`;
}

/** Resolves to the server's reading of some typed values. An ambiguous number is refused. */
export async function readValues(typed, leavesRolesOpen = false) {
  const answer = await post("/recipe", { typed, leaves_roles_open: leavesRolesOpen }, false);
  return { ...answer, refusal: answer.mistakes.length ? new Refusal(answer.mistakes.map(({ place, cause }) => `${place[0]}: ${cause}`).join("\n")) : null };
}

function slider(variable, value, onValue) {
  const [low, high] = variable.bounds;
  const step = variable.step ?? (variable.type === "integer" ? 1 : 0);
  const position = variable.log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low);
  const onInput = ({ target }) => {
    const share = target.valueAsNumber;
    const exact = variable.log ? low * (high / low) ** share : low + share * (high - low);
    onValue(Number((step ? low + Math.round((exact - low) / step) * step : exact).toPrecision(step ? 12 : 3)));
  };
  const notch = variable.log || !step ? 0.01 : Math.max(step / (high - low), 0.01);
  return html`<input type="range" min="0" max="1" step=${notch} aria-label="Slide ${variable.name}" aria-valuetext=${shown(value)} .value=${unlessFocused(String(position || 0))} @input=${onInput} />`;
}

export class Recipe {
  /** Where the fields start, for what has not been typed. */
  #start = {};
  #fields = null;
  #reads = 0;

  /** With `unset`, the variables that have a role start without a value, which it has words for. */
  constructor(name, onChange, unset = null) {
    Object.assign(this, { typed: remembered(name, {}), onChange, unset });
  }

  /** Resolves to the recipe, with only the variables that exist in it. */
  async read() {
    const number = ++this.#reads;
    const fields = await readValues({ ...this.#start, ...this.typed }, Boolean(this.unset));
    if (number === this.#reads) this.#fields = fields;
    draw();
    if (fields.refusal) throw fields.refusal;
    return fields.point;
  }

  /** The same without what is measured with the result. */
  async toMake(problem) {
    const names = chosen(problem).flatMap(namesOf);
    return Object.fromEntries(Object.entries(await this.read()).filter(([name]) => names.includes(name)));
  }

  startAt(point = {}) {
    this.#start = Object.fromEntries(Object.entries(point).filter(([, value]) => value !== null));
  }

  change(values) {
    Object.assign(this.typed, values);
    draw();
    this.onChange();
  }

  reset() {
    for (const name of Object.keys(this.typed)) delete this.typed[name];
    this.change({});
  }

  #value(name) {
    return name in this.typed ? this.typed[name] : this.#fields.values[name];
  }

  #mixture(variable) {
    const { values, totals } = this.#fields;
    const total = totals[variable.name];
    const sum = variable.components.reduce((sofar, name) => sofar + Number(values[name]), 0);
    const scaled = () => this.change(Object.fromEntries(variable.components.map((name) => [name, Number(((values[name] * total) / sum).toPrecision(12))])));
    return html`<fieldset>
      <legend>${variable.name}: ${Number.isNaN(sum) ? "?" : shown(sum)} of ${shown(total)}</legend>
      <div class="controls" style="margin-top: 2px">
        ${variable.components.map((name) => field(name, valueInput(variable, this.#value(name), (value) => this.change({ [name]: value ?? 0 }))))}
        ${sum && shown(sum, 9) !== shown(total, 9) ? html`<button type="button" class="quiet" @click=${scaled}>Scale to ${shown(total)}</button>` : nothing}
      </div>
    </fieldset>`;
  }

  view(variables) {
    const fields = (variable) => {
      if (!(namesOf(variable)[0] in this.#fields.point)) return nothing;
      if (variable.components) return this.#mixture(variable);
      const onValue = (value) => this.change({ [variable.name]: value });
      const control = valueInput(variable, this.#value(variable.name), onValue, this.unset?.[variable.role]);
      return html`<div class="field">${field(variable.name, control)} ${variable.bounds ? slider(variable, this.#fields.values[variable.name], onValue) : nothing}</div>`;
    };
    return this.#fields ? html`<div class="controls from-top">${variables.map(fields)}</div>` : nothing;
  }
}
