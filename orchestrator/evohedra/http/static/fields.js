// Form fields that edit the keys of one part of a problem in place, at every key that is pressed.

import { checkbox, choice, draw, field, html, nothing, unlessFocused } from "./view.js";

const MAX_TICKED = 60;
const TYPED = "$typed";

const openFolds = new WeakMap();

export const linesOf = (text) => text.split(/\r?\n/).map((line) => line.trim()).filter(Boolean);

/** For a field that may hold a number. The server reads any text that is not one as it stands. */
export const asTyped = (text) => (text === "" ? null : String(Number(text)) === text && Number.isFinite(Number(text)) ? Number(text) : { [TYPED]: text });
export const textOf = (value) => String(value?.[TYPED] ?? value ?? "");
export const isTyped = (value) => Boolean(value?.[TYPED]);

export const marks = (mistakes) => mistakes.map((text) => html`<p class="mistake" role="alert">${text}</p>`);

export class Fields {
  /** `review` gives the mistakes at a place, and `changed` is called after each edit. */
  constructor(item, place, review, changed, owner = item) {
    Object.assign(this, { item, place, review, changed, owner });
  }

  mistakes(...keys) {
    return this.review.take([...this.place, ...keys]);
  }

  set(key, value) {
    const isEmpty = value === "" || value == null || (typeof value === "object" && !Object.keys(value).length);
    if (isEmpty) delete this.item[key];
    else this.item[key] = value;
    this.changed();
  }

  /** Those of a table inside this one, which exists only while it has any key. */
  inside(key) {
    const item = this.item[key] ?? {};
    return new Fields(item, [...this.place, key], this.review, () => this.set(key, item), this.owner);
  }

  /** Those of an item of a list inside this one. */
  at(key, index) {
    return new Fields(this.item[key][index], [...this.place, key, index], this.review, this.changed);
  }

  /** It opens by itself where `keys` have a mistake or `isInUse`, and only a person closes it. */
  fold(summary, contents, { keys = [[]], isInUse = false } = {}) {
    if (!openFolds.has(this.owner)) openFolds.set(this.owner, new Map());
    const folds = openFolds.get(this.owner);
    const name = `${this.owner === this.item ? "" : this.place.at(-1)} ${summary}`;
    if (isInUse && !folds.has(name)) folds.set(name, true);
    if (keys.some((key) => this.review.has([...this.place, ...[key].flat()]))) folds.set(name, true);
    const toggle = (event) => {
      event.preventDefault();
      folds.set(name, !folds.get(name));
      draw();
    };
    return html`<details ?open=${folds.get(name)}><summary @click=${toggle}>${summary}</summary>${folds.get(name) ? contents() : nothing}</details>`;
  }

  input(label, value, onText, mistakes = [], size = 7, onLeave = null) {
    const control = html`<input size=${size} autocomplete="off" aria-invalid=${mistakes.length > 0} .value=${unlessFocused(textOf(value))}
      @input=${({ target }) => onText?.(target.value.trim())} @change=${({ target }) => onLeave?.(target.value.trim())} />`;
    return field(label, control, mistakes);
  }

  text(key, label, size = 16) {
    return this.input(label, this.item[key], (text) => this.set(key, text), this.mistakes(key), size);
  }

  number(key, label) {
    return this.input(label, this.item[key], (text) => this.set(key, asTyped(text)), this.mistakes(key));
  }

  /** Two numbers in one list. `empty` has what stands for each while it is not typed. */
  pair(key, labels, empty = [null, null]) {
    const own = labels.map((_, index) => this.mistakes(key, index));
    own[1].push(...this.mistakes(key));
    return labels.map((label, index) => {
      const onText = (text) => {
        const both = (this.item[key] ?? empty).with(index, asTyped(text) ?? empty[index]);
        this.set(key, both.some((one, end) => one !== empty[end]) ? both : null);
      };
      return this.input(label, this.item[key]?.[index], onText, own[index]);
    });
  }

  area(label, lines, onLines, mistakes = []) {
    const rows = Math.min(Math.max(lines.length + 1, 3), 8);
    const control = html`<textarea rows=${rows} aria-invalid=${mistakes.length > 0} .value=${unlessFocused(lines.map(textOf).join("\n"))} @input=${({ target }) => onLines(linesOf(target.value))}></textarea>`;
    return field(label, control, mistakes);
  }

  list(key, label, convert = String) {
    return this.area(`${label}, one on each line`, this.item[key] ?? [], (lines) => this.set(key, lines.map(convert)), this.mistakes(key));
  }

  menu(key, label, options) {
    return field(label, choice(options, this.item[key] ?? [options[0]].flat()[0], (value) => this.set(key, value)), this.mistakes(key));
  }

  tick(key, label) {
    return [checkbox(label, this.item[key], (isTicked) => this.set(key, isTicked || null)), marks(this.mistakes(key))];
  }

  /** Some of the options. One that is chosen and no longer exists stays, so it can be unticked. */
  some(legend, options, chosen = [], onChosen) {
    const all = [...new Map([...chosen, ...options].map((one) => [textOf(one), one])).values()];
    if (all.length > MAX_TICKED) return this.area(`${legend}, one on each line`, chosen, onChosen);
    const inOrder = [...options, ...all.filter((one) => !options.map(textOf).includes(textOf(one)))];
    const isChosen = (one) => chosen.map(textOf).includes(textOf(one));
    const toggle = (option) => (isTicked) => onChosen(inOrder.filter((one) => (one === option ? isTicked : isChosen(one))));
    return html`<fieldset class="choices"><legend>${legend}</legend>${inOrder.map((option) => checkbox(textOf(option), isChosen(option), toggle(option)))}</fieldset>`;
  }

  names(key, legend, options) {
    return [this.some(legend, options, this.item[key], (chosen) => this.set(key, chosen)), marks(this.mistakes(key))];
  }

  when(legend, variables) {
    const when = this.inside("when");
    const options = new Map(variables.filter((one) => one.values && one.name && one !== this.item).map((one) => [one.name, one.values]));
    const names = [...new Set([...options.keys(), ...Object.keys(when.item)])];
    return [names.map((name) => when.names(name, `${legend} ${name} is`, options.get(name) ?? [])), marks(when.mistakes())];
  }

  removal(what, remove) {
    return html`<button class="quiet small remove" aria-label="Remove ${what}" @click=${remove}>Remove</button>`;
  }
}
