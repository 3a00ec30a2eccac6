// A sheet on its way into the store: first previewed, and then stored exactly as it was shown.

import { Refusal, campaignUrl, request } from "./api.js";
import { decimalControl, fileInput, readingControls, textControl } from "./files.js";
import { Activity, checkbox, draw, field, html, nothing, plural, shown } from "./view.js";

const MAX_SHOWN = 400;
/** Left as they were, these would let the next plate's file overwrite this one's results. */
const FOR_ONE_SHEET = { plate: "", skip_bad: false, correct: false };

export class Preview {
  activity = new Activity();
  options = { encoding: "", decimal: "", page: "", ...FOR_ONE_SHEET };
  #headings = {};
  #sheet = null;
  #previewed = null;

  /** `onStored` gets the receipt. `wording` may put mistakes into the page's own terms. */
  constructor(route, onStored, wording) {
    Object.assign(this, { route, onStored, wording });
  }

  preview(sheet = this.#sheet) {
    this.#sheet = sheet;
    this.#previewed = null;
    if (!sheet) return draw();
    const asked = { body: sheet.body, query: { ...this.options, map: Object.entries(this.#headings).filter(([, heading]) => heading).map((pair) => pair.join("=")), file: sheet.name } };
    return this.activity.run("Reading it", async (isLatest) => {
      const receipt = await this.#send(asked, true);
      if (isLatest()) this.#previewed = { asked, receipt };
    });
  }

  forget() {
    this.#sheet = this.#previewed = null;
    this.activity.clear();
  }

  async #send({ body, query }, dryRun) {
    const options = { method: "POST", body, query: { ...query, dry_run: dryRun }, stores: !dryRun, wording: this.wording };
    return (await request(campaignUrl() + this.route, options)).json();
  }

  #store() {
    const previewed = this.#previewed;
    this.activity.once("Storing", async () => {
      const now = await this.#send(previewed.asked, true);
      if (previewed !== this.#previewed) return;
      if (JSON.stringify(now.changes) !== JSON.stringify(previewed.receipt.changes)) {
        previewed.receipt = now;
        throw new Refusal("Someone else has stored results for these jobs meanwhile. Nothing was stored. Look at the new preview.");
      }
      const receipt = await this.#send(previewed.asked, false);
      if (previewed === this.#previewed) {
        this.#sheet = this.#previewed = null;
        Object.assign(this.options, FOR_ONE_SHEET);
      }
      await this.onStored(receipt, previewed.asked.body);
      return [`Stored: ${receipt.summary}.`, ...receipt.warnings].join("\n");
    });
  }

  #setter(key) {
    return (value) => {
      this.options[key] = value;
      this.preview();
    };
  }

  tick(key, label) {
    return checkbox(label, this.options[key], this.#setter(key));
  }

  /** The file may have other headings for these `names`. `plateLabel` is that of the field for its plate. */
  uploadControls(label, names, plateLabel, ...others) {
    const setter = (key) => this.#setter(key);
    const rename = (name) => (heading) => {
      this.#headings[name] = heading;
      this.preview();
    };
    return html`<div class="controls">${field(label, fileInput((sheet) => this.preview(sheet)))} ${this.tick("skip_bad", "Skip bad rows")} ${others}</div>
      <details>
        <summary>How to read it</summary>
        <div class="controls">${readingControls(this.options, setter)} ${textControl(plateLabel, this.options.plate, setter("plate"))}</div>
        <div class="controls">${names.map((name) => textControl(`Heading of ${name}`, this.#headings[name], rename(name)))}</div>
      </details>`;
  }

  decimalControl() {
    return decimalControl(this.options, (key) => this.#setter(key));
  }

  view() {
    return html`<div class="not-printed">${this.#previewed ? this.#receipt(this.#previewed.receipt) : nothing} ${this.activity.view()}</div>`;
  }

  #receipt(receipt) {
    const remarks = [...receipt.warnings, ...receipt.skipped.map((line) => `Skipped: ${line}`), ...receipt.notes.map((note) => `Note: ${note}`)];
    const remarksView = remarks.length ? html`<p class="notice caution" tabindex="0">${remarks.join("\n")}</p>` : nothing;
    if (["changes", "measured", "corrected", "sources"].every((kind) => !receipt[kind].length)) {
      const matter = receipt.repeated.length ? "All its results are stored already" : receipt.skipped.length ? "It has no good row with a result" : "No result is filled in";
      return html`<p class="notice caution" role="status">${matter}, so there is nothing to store.</p>${remarksView}`;
    }
    return html`<h3>Preview: ${receipt.summary}. Nothing is stored yet.</h3>
      ${remarksView} ${changesTable(receipt.changes.slice(0, MAX_SHOWN))}
      ${receipt.changes.length > MAX_SHOWN ? html`<p class="soft">The first ${plural(MAX_SHOWN, "row")}.</p>` : nothing}
      <p class="controls"><button @click=${() => this.#store()}>Store these results</button></p>`;
  }
}

function changesTable(changes) {
  const names = [...new Set(changes.flatMap((change) => Object.keys({ ...change.old, ...change.new })))];
  const cell = ({ old, new: cells }, name) => {
    const wasOther = old && name in old && old[name] !== cells[name];
    return html`<td>${wasOther ? html`<span class="unseen">was</span><del>${shown(old[name], 12)}</del> → ` : nothing}${shown(cells[name], 12)}</td>`;
  };
  return html`<div class="scroll" tabindex="0" style="max-height: 24em">
    <table class="grid changes">
      <thead><tr><th scope="col">job</th>${names.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
      <tbody>${changes.map((change) => html`<tr><td class="id">${change.id.startsWith("_") && !change.old ? "new" : change.id}${change.place ? html`<br />${change.place}` : nothing}</td>${names.map((name) => cell(change, name))}</tr>`)}</tbody>
    </table>
  </div>`;
}
