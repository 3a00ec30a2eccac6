// One's own tokens, the members of one's groups, and what an administrator looks after.

import { read, send, settings, url } from "./api.js";
import { Changes } from "./changes.js";
import { Panel, menu, reason, shownOnce, text, tick, when } from "./panel.js";
import { Activity, draw, html, nothing, show, table } from "./view.js";

const ROLES = ["work", "look", "manage"];

const loading = new Activity();
const changes = new Changes("/v1/history");
const groupPanels = new Map();
let known = null;

async function load() {
  const [tokens, groups, users, addresses] = await Promise.all([read("/v1/tokens"), read("/v1/groups"), settings.isAdmin ? read("/v1/users") : [], read("/v1/addresses")]);
  known = { tokens: tokens.filter((one) => one.active), groups, users, addresses };
  draw();
  changes.load();
}

const [personal, newGroups, everybody, monitoring, allowing] = ["Personal tokens", "New group", "Everybody", "Tokens for Prometheus", "Allowed addresses"].map((title) => new Panel(title, load));
const listOf = (header, rows) => (rows.length ? table(header, rows) : nothing);
const manages = (group) => settings.isAdmin || settings.manages.includes(group);
const days = (value) => text("days", "Days", { type: "number", required: Boolean(value), value });

function personalTokens() {
  const revoke = ({ label, owner }) => personal.button("Revoke", label, () => send("/v1/tokens/revoke", { label, user: owner }).then(() => `Revoked the token for ${label}.`));
  const rows = known.tokens.filter((one) => one.kind === "personal").map((one) => [one.label, one.owner, when(one.expires), revoke(one)]);
  const whose = settings.isAdmin ? text("user", "Whose", { size: 26, value: settings.user ?? "" }) : nothing;
  const issue = (fields) => send("/v1/tokens", { ...fields, days: Number(fields.days) }).then(shownOnce);
  return personal.view(
    `With one, commands and notebooks act as you. Set EVOHEDRA_URL to ${location.origin}${settings.root} and EVOHEDRA_TOKEN to the token.`,
    listOf(["label", "of", "expires", ""], rows),
    personal.form("Make a token", [text("label", "What it is for"), whose, days("90")], issue),
  );
}

function members({ name: group, members }) {
  if (!groupPanels.has(group)) groupPanels.set(group, new Panel(`The group ${group}`, load));
  const panel = groupPanels.get(group);
  const set = (user, role) => send("/v1/groups/members", { group, user, role }).then(() => (role ? `${user} has the role ${role}.` : `${user} is no longer in ${group}.`));
  const rows = Object.entries(members).map(([user, role]) => [user, role, manages(group) ? panel.button("Remove", user, () => set(user, null)) : ""]);
  return panel.view(
    "",
    listOf(["member", "role", ""], rows),
    manages(group) ? panel.form("Add or change", [text("user", "Mail address", { size: 26 }), menu("role", "Role", ROLES)], ({ user, role }) => set(user, role)) : nothing,
    settings.isAdmin && !rows.length ? panel.button("Delete", `the group ${group}`, () => send("/v1/groups/delete", { group })) : nothing,
  );
}

function metricsTokens() {
  const revoke = ({ label, owner }) => monitoring.button("Revoke", label, () => send("/v1/metrics-tokens/revoke", { label, group: owner }).then(() => `Revoked the token for ${label}.`));
  const rows = known.tokens.filter((one) => one.kind === "metrics").map((one) => [one.label, one.owner ?? "the whole server", when(one.expires), revoke(one)]);
  const scopes = [...(settings.isAdmin ? [["", "the whole server"]] : []), ...known.groups.map((one) => one.name).filter(manages)];
  const issue = (fields) => send("/v1/metrics-tokens", { ...fields, days: fields.days && Number(fields.days) }).then(shownOnce);
  return monitoring.view("Such a token can only read the metrics.", listOf(["label", "of", "expires", ""], rows), monitoring.form("Make a token", [text("label", "Label"), menu("group", "Of", scopes), days("")], issue));
}

function administration() {
  const remove = (fields) => send("/v1/users/remove", fields).then(() => `Removed ${fields.user}, with all roles, and the tokens that they have or made.`);
  const users = known.users.map((one) => [one.name, one.is_admin ? "yes" : "", Object.keys(one.groups).join(", ")]);
  const addUser = ({ user, admin }) => send("/v1/users", { user, admin: Boolean(admin) }).then(() => `${user} is ${admin ? "an" : "no"} administrator.`);
  const disallow = (address) => allowing.button("Remove", address, () => send("/v1/addresses/remove", { url: address }).then(() => `${address} is no longer allowed.`));
  return [
    newGroups.view("", newGroups.form("Create it", [text("group", "Name")], ({ group }) => send("/v1/groups", { group }).then(() => `Created the group ${group}.`))),
    everybody.view(
      "",
      listOf(["name", "administrator", "groups"], users),
      everybody.form("Add or change", [text("user", "Mail address", { size: 26 }), tick("admin", "Administrator")], addUser),
      everybody.form("Remove for good", [text("user", "Type who has left", { size: 26 }), reason()], remove),
    ),
    allowing.view(
      "Members can have notifications sent only to these, and to addresses under them.",
      listOf(["address", ""], known.addresses.map((one) => [one, disallow(one)])),
      allowing.form("Allow it", [text("url", "URL", { size: 40 })], (fields) => send("/v1/addresses", fields).then(() => "It is allowed.")),
    ),
    html`<section><h2>Backup</h2><p><a href=${url("/v1/dump")} download>Download every campaign, with the people and the history</a></p></section>`,
  ];
}

const page = () => [
  personalTokens(),
  known.groups.map(members),
  settings.isAdmin ? administration() : nothing,
  settings.isAdmin || settings.manages.length ? metricsTokens() : nothing,
  html`<section aria-label="Who did what"><h2>Who did what</h2>${changes.view()}</section>`,
];

show(() => html`${known ? page() : nothing} ${loading.view()}`);
loading.run("", load);
