// A section of a page that lists some things, and has small forms and buttons that change them.

import { Activity, field, html, nothing, onSubmit } from "./view.js";

export const text = (name, label, { size = 18, type = "text", required = true, value = "" } = {}) =>
  field(label, html`<input name=${name} type=${type} size=${size} step="any" autocomplete="off" ?required=${required} value=${value} />`);

/** `options` are values, or pairs of a value and its label. */
export const menu = (name, label, options) =>
  field(label, html`<select name=${name}>${options.map((one) => [one].flat()).map(([value, words = value]) => html`<option value=${value}>${words}</option>`)}</select>`);

export const tick = (name, label, isTicked = false) => html`<label><input type="checkbox" name=${name} ?checked=${isTicked} />${label}</label>`;

export const reason = () => text("note", "Reason", { required: false });

export const when = (time) => (time ? new Date(time).toLocaleDateString() : "never");

export class Panel {
  #activity = new Activity();

  /** `reload` is called after each change. */
  constructor(title, reload) {
    Object.assign(this, { title, reload });
  }

  /** `work` says what happened. That is shown even if the lists cannot be read again. */
  #run(work) {
    return this.#activity.once("One moment", async () => {
      const said = await work();
      await this.reload().catch(() => {});
      return said;
    });
  }

  /** `work` gets the fields by name, with null for an empty one. A refused form keeps what was typed. */
  form(label, fields, work, isQuiet = true) {
    const submit = (form) =>
      this.#run(async () => {
        const said = await work(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim() || null])));
        form.reset();
        return said;
      });
    return html`<form class="controls" aria-label=${label} @submit=${onSubmit(submit)}>${fields}<button class=${isQuiet ? "quiet" : ""}>${label}</button></form>`;
  }

  button(label, about, work) {
    return html`<button class="quiet small" aria-label="${label} ${about}" @click=${() => this.#run(work)}>${label}</button>`;
  }

  view(hint, ...parts) {
    return html`<section aria-label=${this.title}><h2>${this.title}</h2>${hint ? html`<p class="soft">${hint}</p>` : nothing}${parts}${this.#activity.view()}</section>`;
  }
}

export const shownOnce = (token) => `Copy the token now. It is not shown again.\n${token.token}`;
