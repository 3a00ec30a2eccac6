// Who changed what, newest first: of a campaign, or of the people and tokens.

import { download, read } from "./api.js";
import { Activity, debounced, draw, field, html, nothing, pager, shown } from "./view.js";

const PAGE_LENGTH = 50;
const DAY_MILLISECONDS = 86_400_000;

const value = (one) => (typeof one === "boolean" ? (one ? "yes" : "no") : shown(one ?? "none", 12));

const changed = ({ before, after }) =>
  Object.keys({ ...before, ...after }).map(
    (name) => html`<span class="chip"><small>${name}</small> ${name in before ? html`<span class="unseen">was</span><del>${value(before[name])}</del> → ` : nothing}${value(after[name])}</span> `,
  );

const row = (entry) => html`<tr>
  <td>${new Date(entry.time).toLocaleString()}</td><td>${entry.who}</td><td>${entry.action}</td><td class="id">${entry.id}</td>
  <td class="why">${changed(entry)}</td><td class="reason">${entry.reason}</td>
</tr>`;

export class Changes {
  #filters = { who: "", action: "", id: "", since: "", until: "" };
  #offset = 0;
  #found = null;
  #reading = new Activity();
  #loadSoon = debounced(() => this.load(), 250);

  constructor(route) {
    this.route = route;
  }

  load() {
    return this.#reading.run("", async (isLatest) => {
      const found = await read(this.route, { ...this.#filters, offset: this.#offset, last: PAGE_LENGTH });
      if (isLatest()) this.#found = found;
    });
  }

  #filter(key, label, type = "search", convert = (text) => text.trim()) {
    const onInput = ({ target }) => {
      this.#filters[key] = target.value && convert(target.value);
      this.#offset = 0;
      this.#loadSoon();
    };
    return field(label, html`<input type=${type} size="14" @input=${onInput} />`);
  }

  view() {
    const midnight = (days) => (date) => new Date(new Date(`${date}T00:00`).getTime() + days * DAY_MILLISECONDS).toISOString();
    const save = (format) => this.#reading.run("Writing the file", async () => void (await download(`${this.route}/${format}`, { query: this.#filters })));
    const turn = (offset) => { this.#offset = offset; this.load(); draw(); };
    const entries = this.#found?.entries.toReversed();
    return html`<div class="controls">
        ${this.#filter("who", "Who")} ${this.#filter("action", "Action")} ${this.#filter("id", "Id")}
        ${this.#filter("since", "From", "date", midnight(0))} ${this.#filter("until", "To", "date", midnight(1))}
      </div>
      ${entries?.length
        ? html`<div class="scroll" tabindex="0">
              <table class="grid changes">
                <thead><tr>${["when", "who", "action", "id", "change", "reason"].map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
                <tbody>${entries.map(row)}</tbody>
              </table>
            </div>
            ${pager(this.#offset, PAGE_LENGTH, this.#found.matching, turn)}`
        : entries && html`<p class="verdict">No change matches.</p>`}
      <div class="controls">
        <button class="quiet" @click=${() => save("xlsx")}>Export as xlsx</button><button class="quiet" @click=${() => save("csv")}>Export as CSV</button>
      </div>
      ${this.#reading.view()}`;
  }
}
