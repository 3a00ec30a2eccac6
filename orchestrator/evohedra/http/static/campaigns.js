// The list of campaigns.

import { campaignUrl, pageUrl, request, settings } from "./api.js";
import { Activity, chips, draw, html, ifWriting, nothing, outstanding, show } from "./view.js";

const REFRESH_MILLISECONDS = 10_000;
const MAX_WITH_STATUS = 100;

const statuses = new Map();
const loading = new Activity();

function counted(status, count) {
  const text = (counts) => count(counts).toLocaleString("en");
  const byFidelity = Object.entries(status.by_fidelity).map(([name, counts]) => `${text(counts)} ${name}`);
  return byFidelity.join(", ") || text(status);
}

function row(name) {
  const status = statuses.get(name);
  return html`<tr>
    <th scope="row"><a href=${pageUrl("", name)}>${name}</a></th>
    <td>${status?.state}</td>
    <td class="number">${status && counted(status, (one) => one.evaluated + one.imported)}</td>
    <td class="number">${status && counted(status, (one) => one.pending)}</td>
    <td class="recipe">${status?.best ? chips(status.best.values) : nothing}${outstanding(status?.best)}</td>
    <td>${status?.needs.length ? html`<a href=${pageUrl("", name)}>Needs a person</a>` : nothing}</td>
  </tr>`;
}

const list = () => html`
  <div class="scroll" tabindex="0">
    <table>
      <thead><tr><th>Name</th><th>State</th><th class="number">Results</th><th class="number">Pending</th><th>Best</th><td></td></tr></thead>
      <tbody>${settings.names.map(row)}</tbody>
    </table>
  </div>`;

show(
  () => html`<section>
    ${settings.names.length ? list() : html`<p class="verdict">There are none yet. Start one from a table of your earlier experiments, or from nothing.</p>`}
    ${ifWriting(html`<p class="controls"><a class="button" href="/new">New campaign</a></p>`)} ${loading.view()}
  </section>`,
);

async function load() {
  if (!settings.readOnly) {
    settings.names = (await (await request("/v1/campaigns")).json()).campaigns.map((one) => one.name);
  }
  for (const name of settings.names.slice(0, MAX_WITH_STATUS)) {
    statuses.set(name, await (await request(campaignUrl(name))).json());
    draw();
  }
}

for (;;) {
  if (!document.hidden) await loading.run("", load);
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
}
