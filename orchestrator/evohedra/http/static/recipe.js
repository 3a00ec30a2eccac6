// The fields of one recipe, for any problem.

import { choice, field, html, nothing, shown } from "./view.js";

const MAX_IN_A_MENU = 200;

export const namesOf = (variable) => variable.components ?? [variable.name];

/** The problem without the variables that are measured, and so are no part of a recipe. */
export const chosen = (problem) => ({ ...problem, variables: problem.variables.filter((variable) => variable.role !== "measured") });

export function exists(problem, variable, point) {
  return Object.entries(variable.when ?? {}).every(([name, values]) => {
    const other = problem.variables.find((one) => one.name === name);
    return values.includes(point[name]) && exists(problem, other, point);
  });
}

/** A value for everything: the given one, or else the first that the variable can have. */
export function completed(problem, given = {}) {
  const first = (variable) => (variable.components ? 0 : (variable.values ?? variable.bounds)[0]);
  return Object.fromEntries(problem.variables.flatMap((variable) => namesOf(variable).map((name) => [name, given[name] ?? first(variable)])));
}

/** Without the variables that do not exist in it. */
export function stated(problem, point) {
  const names = problem.variables.filter((variable) => exists(problem, variable, point)).flatMap(namesOf);
  return Object.fromEntries(names.map((name) => [name, point[name]]));
}

/** The control for one variable or component. A number that is not typed yet is null. */
export function valueInput(variable, value, onValue) {
  if (variable.values?.length > MAX_IN_A_MENU) return html`<input .value=${value ?? ""} @change=${(event) => onValue(event.target.value.trim())} />`;
  if (variable.values) return choice(variable.values.includes(value) ? variable.values : [[value, value ?? ""], ...variable.values], value, onValue);
  return html`<input type="number" step="any" .value=${shown(value, 12)} @change=${(event) => onValue(event.target.value === "" ? null : event.target.valueAsNumber)} />`;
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
  return html`<input type="range" min="0" max="1" step=${notch} aria-label="Slide ${variable.name}" aria-valuetext=${shown(value)} .value=${String(position || 0)} @input=${onInput} />`;
}

function mixture(variable, point, change) {
  const total = typeof variable.total === "string" ? point[variable.total] : (variable.total ?? 1);
  const sum = variable.components.reduce((sofar, name) => sofar + point[name], 0);
  const scaled = () => change(Object.fromEntries(variable.components.map((name) => [name, Number(((point[name] * total) / sum).toPrecision(12))])));
  const isOff = Math.abs(sum - total) > 1e-9 * total;
  return html`<fieldset>
    <legend>${variable.name}: ${shown(sum)} of ${shown(total)}</legend>
    <div class="controls" style="margin-top: 2px">
      ${variable.components.map((name) => field(name, valueInput(variable, point[name], (value) => change({ [name]: value ?? 0 }))))}
      ${isOff && sum ? html`<button type="button" class="quiet" @click=${scaled}>Scale to ${shown(total)}</button>` : nothing}
    </div>
  </fieldset>`;
}

/** `change` gets the values that the user has changed, by name. `unset` names null for each role that may be it. */
export function recipeFields(problem, point, change, unset = {}) {
  const fields = (variable) => {
    if (variable.components) return mixture(variable, point, change);
    const onValue = (value) => change({ [variable.name]: value });
    const value = point[variable.name];
    const control = unset[variable.role] && variable.values ? choice([[null, unset[variable.role]], ...variable.values], value, onValue) : valueInput(variable, value, onValue);
    return html`<div class="field">${field(variable.name, control)} ${variable.bounds ? slider(variable, value, onValue) : nothing}</div>`;
  };
  return html`<div class="controls from-top">${problem.variables.map((variable) => (exists(problem, variable, point) ? fields(variable) : nothing))}</div>`;
}
