// Form fields that edit the keys of one part of a problem in place.

import { checkbox, choice, field, html, shown } from "./view.js";

const MAX_TICKED = 60;

export const linesOf = (text) => [...new Set(text.split(/\r?\n/).map((line) => line.trim()).filter(Boolean))];

/** A number if it is one, with either decimal mark. Other text is kept, for the server to name. */
export function numberOf(text) {
  const isAmbiguous = /^-?[1-9]\d{0,2},\d{3}$/.test(text);
  const number = Number(text.replace(",", "."));
  return Number.isFinite(number) && !isAmbiguous ? number : text;
}

export class Fields {
  /** `mistakes` gives the messages for a key, and `changed` is called after each edit. */
  constructor(item, mistakes, changed) {
    Object.assign(this, { item, mistakes, changed });
  }

  set(key, value) {
    const isEmpty = value === "" || value == null || value === false || (typeof value === "object" && !Object.keys(value).length);
    if (isEmpty) delete this.item[key];
    else this.item[key] = value;
    this.changed();
  }

  /** The edit counts when the field is left, so that a half-typed number is no mistake. */
  input(label, value, onText, mistakes = [], size = 7) {
    const control = html`<input size=${size} autocomplete="off" aria-invalid=${mistakes.length > 0} .value=${shown(value, 15)} @change=${({ target }) => onText(target.value.trim())} />`;
    return field(label, control, mistakes);
  }

  text(key, label, size = 16) {
    return this.input(label, this.item[key], (text) => this.set(key, text), this.mistakes(key), size);
  }

  number(key, label) {
    return this.input(label, this.item[key], (text) => this.set(key, text && numberOf(text)), this.mistakes(key));
  }

  /** Two numbers in one list. The messages stand under the second. */
  pair(key, labels) {
    return labels.map((label, index) => {
      const onText = (text) => {
        const both = (this.item[key] ?? [null, null]).with(index, text ? numberOf(text) : null);
        this.set(key, both.some((one) => one !== null) && both);
      };
      return this.input(label, this.item[key]?.[index], onText, index ? this.mistakes(key) : []);
    });
  }

  area(label, lines, onLines, mistakes = []) {
    const rows = Math.min(Math.max(lines.length + 1, 3), 8);
    const control = html`<textarea rows=${rows} aria-invalid=${mistakes.length > 0} .value=${lines.join("\n")} @change=${({ target }) => onLines(linesOf(target.value))}></textarea>`;
    return field(label, control, mistakes);
  }

  list(key, label, convert = String) {
    return this.area(`${label}, one on each line`, this.item[key] ?? [], (lines) => this.set(key, lines.map(convert)), this.mistakes(key));
  }

  menu(key, label, options) {
    return field(label, choice(options, this.item[key] ?? [options[0]].flat()[0], (value) => this.set(key, value)), this.mistakes(key));
  }

  tick(key, label) {
    return checkbox(label, this.item[key], (isTicked) => this.set(key, isTicked));
  }

  /** Some of the options. One that is chosen and no longer exists stays, so it can be unticked. */
  some(legend, options, chosen = [], onChosen) {
    const all = [...new Set([...options, ...chosen])];
    if (all.length > MAX_TICKED) return this.area(`${legend}, one on each line`, chosen, onChosen);
    const toggle = (option) => (isTicked) => onChosen(all.filter((one) => (one === option ? isTicked : chosen.includes(one))));
    return html`<fieldset class="choices"><legend>${legend}</legend>${all.map((option) => checkbox(option, chosen.includes(option), toggle(option)))}</fieldset>`;
  }

  names(key, legend, options) {
    return html`${this.some(legend, options, this.item[key], (chosen) => this.set(key, chosen))} ${this.mistakes(key).map((text) => html`<p class="mistake" role="alert">${text}</p>`)}`;
  }

  when(legend, variables) {
    const when = this.item.when ?? {};
    const options = new Map(variables.filter((one) => one.values && one.name && one !== this.item).map((one) => [one.name, one.values]));
    return [...new Set([...options.keys(), ...Object.keys(when)])].map((name) =>
      this.some(`${legend} ${name} is`, options.get(name) ?? [], when[name], (chosen) => {
        const { [name]: _, ...others } = when;
        this.set("when", chosen.length ? { ...others, [name]: chosen } : others);
      }),
    );
  }
}
