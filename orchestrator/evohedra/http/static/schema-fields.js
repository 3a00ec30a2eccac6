// Fields for the rarer settings, made from the JSON Schema of a problem file. So the form has them all.

import { read } from "./api.js";
import { asTyped, marks, textOf } from "./fields.js";
import { choice, field, html, nothing } from "./view.js";

const root = await read("/v1/problems/schema");

export const definition = (name) => root.$defs[name];

/** The forms that a value may take, other than null. */
function formsOf(schema) {
  if (schema.$ref) return formsOf(definition(schema.$ref.split("/").at(-1)));
  return (schema.anyOf ?? schema.oneOf)?.flatMap(formsOf) ?? (schema.type === "null" ? [] : [schema]);
}

const labelOf = (key) => key[0].toUpperCase() + key.slice(1).replaceAll("_", " ");
const converter = (schema) => (formsOf(schema).some(({ type }) => type === "number" || type === "integer") ? asTyped : String);

/** A field for each key of a definition, but for those that the form has its own fields for. */
export function remainingFields(fields, { properties }, own = []) {
  const keys = Object.keys(properties).filter((key) => !own.includes(key));
  const isFolded = (key) => Boolean(formsOf(properties[key])[0].properties);
  keys.sort((a, b) => isFolded(a) - isFolded(b));
  return keys.map((key) => html`<div class="setting">${control(fields, key, properties[key])}<small>${properties[key].description?.replaceAll("`", "")}</small></div>`);
}

function control(fields, key, schema) {
  const forms = formsOf(schema);
  const [form] = forms;
  const label = labelOf(key);
  const usual = ["", schema.default == null || typeof schema.default === "object" ? "as usual" : `as usual: ${schema.default}`];
  if (form.type === "boolean") return fields.menu(key, label, [["", "as usual"], [true, "yes"], [false, "no"]]);
  if (forms.length === 1 && form.enum) return fields.menu(key, label, [usual, ...form.enum]);
  if (form.prefixItems) return html`<div class="controls from-top">${fields.pair(key, [`${label} from`, `${label} to`])}</div>`;
  if (form.properties) return fields.fold(label, () => table(fields.inside(key), forms), { keys: [key] });
  if (form.type === "object") return pairs(fields, key, label, converter(form.additionalProperties));
  if (form.type === "array" && formsOf(form.items)[0].properties) return listOfTables(fields, key, formsOf(form.items));
  if (form.type === "array") return fields.list(key, label, converter(form.items));
  return converter(schema) === asTyped ? fields.number(key, label) : fields.text(key, label);
}

/** Of several forms, such as the model families, the key with a constant value says which it is. */
function table(fields, forms) {
  const tag = forms.length > 1 && Object.keys(forms[0].properties).find((key) => forms[0].properties[key].const);
  if (!tag) return [remainingFields(fields, forms[0]), marks(fields.mistakes())];
  const tags = forms.map(({ properties }) => properties[tag].const);
  const choose = (chosen) => {
    for (const key of Object.keys(fields.item)) delete fields.item[key];
    fields.set(tag, chosen);
  };
  const form = forms[tags.indexOf(fields.item[tag])];
  return [field(labelOf(tag), choice([["", "choose one"], ...tags], fields.item[tag] ?? "", choose)), form ? remainingFields(fields, form, [tag]) : nothing, marks(fields.mistakes())];
}

export function listOfTables(fields, key, forms, noun = labelOf(key).toLowerCase()) {
  const items = fields.item[key] ?? [];
  const card = (item, index) => html`<div class="item" role="group" aria-label="${noun} ${index + 1}">
    ${table(fields.at(key, index), forms)} ${fields.removal(`${noun} ${index + 1}`, () => fields.set(key, items.toSpliced(index, 1)))}
  </div>`;
  return html`<div>
    ${items.map(card)} ${marks(fields.mistakes(key))}
    <p><button class="quiet small" @click=${() => fields.set(key, [...items, {}])}>Add to the ${noun}</button></p>
  </div>`;
}

function pairs(fields, key, label, convert) {
  const lines = Object.entries(fields.item[key] ?? {}).map(([name, value]) => `${name} = ${textOf(value)}`);
  const entry = (line) => {
    const at = line.includes("=") ? line.lastIndexOf("=") : line.length;
    return [line.slice(0, at).trim(), convert(line.slice(at + 1).trim())];
  };
  return fields.area(`${label}: NAME = VALUE on each line`, lines, (typed) => fields.set(key, Object.fromEntries(typed.map(entry))), fields.mistakes(key));
}
