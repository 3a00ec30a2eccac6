// What all pages are drawn with. lit-html puts values in as text, so users' text stays text.

import { html, noChange, nothing, render } from "./vendor/lit-html/lit-html.js";
import { live } from "./vendor/lit-html/directives/live.js";
import { Directive, directive } from "./vendor/lit-html/directive.js";
import { Refusal, request, settings, url } from "./api.js";

export { html, live, nothing };
export { repeat } from "./vendor/lit-html/directives/repeat.js";

const MAX_PRESS_MILLISECONDS = 2000;

let page = () => nothing;
let isPressed = false;
let releasing;
const kept = new Map();

export function show(view) {
  page = view;
  draw();
}

/** Nothing moves while a button is pressed, or the click would land beside it. */
export function draw() {
  for (const [key, value] of kept) sessionStorage.setItem(key, JSON.stringify(value));
  if (!isPressed) render(page(), document.getElementById("app"));
}

/** A little state of this page that outlasts a reload and Back. Change it in place. */
export function remembered(name, initial) {
  const key = `evohedra ${settings.caller} ${settings.key} ${name}`;
  kept.set(key, Object.assign(initial, JSON.parse(sessionStorage.getItem(key))));
  return initial;
}

/** As the value of a field that is read at each key: it leaves alone what is being typed. */
export const unlessFocused = directive(
  class extends Directive {
    update({ element }, [text]) {
      if (element !== document.activeElement && element.value !== text) element.value = text;
      return noChange;
    }
  },
);

/** Leaves out the controls that someone who only looks cannot use. */
export const ifWriting = (controls) => (settings.readOnly ? nothing : controls);

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// What follows a best result that still waits for a limit.
export const outstanding = (result) => (result?.outstanding.length ? `; ${result.outstanding.join(" and ")} outstanding` : "");

/** The values of a result or revision, with its grades in words. */
export const told = ({ values, grades }) => ({ ...values, ...grades });

export const shown = (value, digits = 6) => (typeof value === "number" ? String(Number(value.toPrecision(digits))) : (value ?? ""));

export const field = (label, control, mistakes = []) => html`
  <div class="field"><label class="field"><span>${label}</span>${control}</label>${mistakes.map((text) => html`<span class="mistake" role="alert">${text}</span>`)}</div>`;

/** `options` are values, or pairs of a value and its label. */
export function choice(options, chosen, onChoice) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return html`<select @change=${(event) => onChoice(pairs[event.target.selectedIndex][0])}>
    ${pairs.map(([value, label]) => html`<option .selected=${live(value === chosen)}>${label}</option>`)}
  </select>`;
}

export const checkbox = (label, isTicked, onTick) =>
  html`<label><input type="checkbox" .checked=${live(Boolean(isTicked))} @change=${(event) => onTick(event.target.checked)} />${label}</label>`;

export const table = (header, rows) => html`
  <div class="scroll" tabindex="0">
    <table class="grid">
      <thead><tr>${header.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${shown(cell)}</td>`)}</tr>`)}</tbody>
    </table>
  </div>`;

export const chips = (cells) => Object.entries(cells).map(([name, value]) => html`<span class="chip"><small>${name}</small> ${shown(value)}</span> `);

export function pager(offset, length, total, onOffset) {
  if (total <= length && !offset) return nothing;
  const count = (number) => number.toLocaleString("en");
  return html`<p class="controls">
    <button class="quiet small turn" ?disabled=${!offset} @click=${() => onOffset(Math.max(offset - length, 0))}>Previous</button>
    <span>${count(offset + 1)} to ${count(Math.min(offset + length, total))} of ${count(total)}</span>
    <button class="quiet small turn" ?disabled=${offset + length >= total} @click=${() => onOffset(offset + length)}>Next</button>
  </p>`;
}

export function onSubmit(action) {
  return (event) => {
    event.preventDefault();
    action(event.target);
  };
}

export function debounced(action, milliseconds = 300) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Something that the user has set going: it shows as under way, and then with its outcome. */
export class Activity {
  busy = "";
  message = "";
  failed = false;
  #runs = 0;

  /** `work` may return a message. It gets a test of whether no later run has overtaken it. */
  async run(busy, work) {
    const number = ++this.#runs;
    const isLatest = () => number === this.#runs;
    Object.assign(this, { busy, message: "", failed: false });
    draw();
    let outcome;
    try {
      outcome = { message: (await work(isLatest)) ?? "" };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      outcome = { message: error.message, failed: true };
    }
    if (isLatest()) Object.assign(this, { busy: "" }, outcome);
    draw();
  }

  /** For a write: a second click while it is under way must not do it twice. */
  once(busy, work) {
    if (!this.busy) return this.run(busy, work);
  }

  clear() {
    this.#runs++;
    Object.assign(this, { busy: "", message: "", failed: false });
  }

  view() {
    return html`<div role="status">
      ${this.busy ? html`<p class="busy">${this.busy}</p>` : nothing}
      ${this.message ? html`<p class="notice ${this.failed ? "bad" : ""}" tabindex="0">${this.message}</p>` : nothing}
    </div>`;
  }
}

document.getElementById("sign-out").onclick = async () => {
  try {
    await request("/logout", { method: "POST" });
  } finally {
    location.href = url("/login");
  }
};

function release() {
  if (!isPressed) return;
  isPressed = false;
  draw();
}

addEventListener("pointerdown", ({ target }) => {
  isPressed = Boolean(target.closest("button, a, summary, label:has([type=checkbox]), [type=file]"));
  clearTimeout(releasing);
  releasing = setTimeout(release, MAX_PRESS_MILLISECONDS);
}, true);
addEventListener("click", () => {
  if (isPressed) setTimeout(draw);
  isPressed = false;
}, true);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => {
  clearTimeout(releasing);
  releasing = setTimeout(release, 100); // A click follows at once, if at all.
}, true);
// A page that Back brings from the browser's memory would show what was true then.
addEventListener("pageshow", (event) => event.persisted && location.reload());

// The first click of a double click may have put another job's button, or a fresh form, under the second.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button:not(.dt-paging-button, .turn)")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
