// The list of campaigns. The server searches it, and sends one page at a time.

import { campaignUrl, pageUrl, read, request, send, settings, url } from "./api.js";
import { Activity, chips, choice, debounced, draw, field, html, ifWriting, nothing, outstanding, pager, show, told } from "./view.js";

const REFRESH_MILLISECONDS = 10_000;
const PAGE_LENGTH = 25;
const STATES = [["", "all in use"], "running", "paused", "finished", "failed", "cancelled", "archived", "deleted"];

const filters = { search: "", state: "", group: "", offset: 0 };
const statuses = new Map();
const loading = new Activity();
const changing = new Activity();
let found = null;
let groups = [];
let restoreAs = "";

const load = () =>
  loading.run("", async (isLatest) => {
    const page = await read("/v1/campaigns", { ...filters, limit: PAGE_LENGTH });
    if (!isLatest()) return;
    found = page;
    draw();
    for (const { key } of page.campaigns.filter((one) => one.state !== "deleted")) {
      if (!isLatest()) return;
      statuses.set(key, await request(campaignUrl(key)).then((answer) => answer.json(), () => null));
      draw();
    }
  });
const loadSoon = debounced(load, 200);

function filter(changes) {
  Object.assign(filters, { offset: 0 }, changes);
  loadSoon();
}

const change = (busy, work) =>
  changing.once(busy, async () => {
    const said = await work();
    load();
    return said;
  });

const undelete = ({ key, full_name }) => change("Bringing it back", () => send("/v1/undelete", { campaign: `@${key}` }).then(() => `${full_name} is back.`));

const restore = (input) =>
  change("Restoring", async () => {
    const [file] = input.files;
    const asked = request("/v1/restore", { method: "POST", body: file, query: { file: file.name, to: restoreAs.trim() }, stores: true });
    const { campaigns } = await (await asked.finally(() => (input.value = ""))).json();
    return `Restored ${campaigns.length === 1 ? campaigns[0] : `${campaigns.length} campaigns`}.`;
  });

function counted(status, count) {
  const text = (counts) => count(counts).toLocaleString("en");
  const byFidelity = Object.entries(status.by_fidelity).map(([name, counts]) => `${text(counts)} ${name}`);
  return byFidelity.join(", ") || text(status);
}

function row(campaign) {
  const isDeleted = campaign.state === "deleted";
  const status = isDeleted ? null : statuses.get(campaign.key);
  const link = (text) => html`<a href=${pageUrl("", campaign.full_name)}>${text}</a>`;
  return html`<tr>
    <th scope="row">${isDeleted ? campaign.name : link(campaign.name)}</th>
    ${hasGroups() ? html`<td>${campaign.group}</td>` : nothing}
    <td>${campaign.state}</td>
    <td class="number" data-name="results">${status && counted(status, (one) => one.evaluated + one.imported)}</td>
    <td class="number" data-name="pending">${status && counted(status, (one) => one.pending)}</td>
    <td class="recipe">${status?.best ? chips(told(status.best)) : nothing}${outstanding(status?.best)}</td>
    <td>${isDeleted ? html`<button class="quiet small" @click=${() => undelete(campaign)}>Bring it back</button>` : status?.needs.length ? link("Needs a person") : nothing}</td>
  </tr>`;
}

const hasGroups = () => groups.length > 0 || found.campaigns.some((one) => one.group);

const list = () => html`
  <div class="scroll" tabindex="0">
    <table class="stacks">
      <thead><tr><th>Name</th>${hasGroups() ? html`<th>Group</th>` : nothing}<th>State</th><th class="number">Results</th><th class="number">Pending</th><th>Best</th><td></td></tr></thead>
      <tbody>${found.campaigns.map(row)}</tbody>
    </table>
  </div>
  ${pager(filters.offset, PAGE_LENGTH, found.matching, (offset) => filter({ offset }))}`;

function none() {
  if (filters.search || filters.state || filters.group) return "No campaign matches.";
  return settings.readOnly ? "There are none that you can see. Ask the manager of a group to add you." : "There are none yet. Start one from a table of your earlier experiments, or from nothing.";
}

const restoring = () => html`<details>
  <summary>Restore a dump</summary>
  <div class="controls">
    ${field("Under another name", html`<input @input=${({ target }) => (restoreAs = target.value)} />`)}
    ${field("The dump", html`<input type="file" @change=${({ target }) => target.files.length && restore(target)} />`)}
  </div>
</details>`;

show(
  () => html`<section>
    <div class="controls">
      ${field("Search", html`<input type="search" maxlength="200" @input=${({ target }) => filter({ search: target.value })} />`)}
      ${field("State", choice(STATES, filters.state, (state) => filter({ state })))}
      ${groups.length > 1 ? field("Group", choice([["", "any"], ...groups], filters.group, (group) => filter({ group }))) : nothing}
      ${ifWriting(html`<a class="button" href=${url("/new")}>New campaign</a>`)}
    </div>
    ${found ? (found.campaigns.length ? list() : html`<p class="verdict">${none()}</p>`) : nothing} ${loading.view()}
    ${settings.isAdmin || settings.manages.length ? restoring() : nothing} ${changing.view()}
  </section>`,
);

const greeting = sessionStorage.getItem("evohedra deleted");
sessionStorage.removeItem("evohedra deleted");
if (greeting) changing.run("", async () => greeting);
if (settings.isPerson) groups = (await read("/v1/groups").catch(() => [])).map((one) => one.name);
for (;;) {
  if (!document.hidden) await load();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
}
