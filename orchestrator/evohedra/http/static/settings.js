// A campaign's notifications, guests, tokens and life.

import { Refusal, campaignUrl, get, keepCurrent, pageUrl, post, read, request, settings, url } from "./api.js";
import { Panel, menu, reason, shownOnce, text, tick, when } from "./panel.js";
import { draw, html, nothing, show, table } from "./view.js";

const EVENTS = { plate: "A plate is ready", needs: "Something needs a person", finished: "It has ended" };
const manages = settings.role === "manage";
const works = settings.role !== "look";
const mayCreate = settings.isAdmin || settings.worksIn.length > 0;

let known = null;

async function load() {
  const [names, guests, subscriptions, addresses, tokens] = await Promise.all([
    get("/names"),
    get("/guests"),
    works ? get("/subscriptions") : [],
    works ? read("/v1/addresses") : [],
    manages ? get("/tokens") : [],
  ]);
  known = { names, guests, subscriptions, addresses, tokens };
  draw();
}

const [notifying, sharing, issuing, copying, renaming, ending] = ["Notifications", "Guests", "Robots and readers", "Copy", "Rename", "Archive or delete"].map((title) => new Panel(title, load));
const goTo = (status, tab) => void (location.href = pageUrl(tab, status.group ? `${status.group}:${status.name}` : status.name));
const listOf = (header, rows) => (rows.length ? table(header, rows) : nothing);

function notifications() {
  const end = (one) => notifying.button("End", one.address, () => post("/subscriptions/remove", { subscription: one.id }).then(() => "It has ended."));
  const rows = known.subscriptions.map((one) => [one.address, one.on.join(", "), one.user, one.waiting ? `${one.waiting}: ${one.error ?? "on their way"}` : "", end(one)]);
  const add = async ({ address, ...ticked }) => {
    const { secret } = await post("/subscriptions", { url: address.includes(":") ? address : `mailto:${address}`, on: Object.keys(ticked) });
    return secret ? `It is told from now on. Check its signatures with this secret:\n${secret}` : "It is told from now on.";
  };
  const allowed = settings.isAdmin ? "" : ` The administrator has allowed: ${known.addresses.join(", ") || "nothing yet"}.`;
  const fields = [text("address", "Address", { size: 32 }), Object.entries(EVENTS).map(([event, label]) => tick(event, label, true))];
  return notifying.view(`Give a mail address, or the URL of a webhook or a chat.${allowed}`, listOf(["address", "on", "of", "waiting", ""], rows), settings.isArchived ? nothing : notifying.form("Notify it", fields, add));
}

function guests() {
  const end = (user) => (manages ? sharing.button("Remove", user, () => post("/guests", { user, role: null }).then(() => `${user} is no longer a guest.`)) : "");
  const add = ({ user, role }) => post("/guests", { user, role }).then(() => `${user} can now ${role}.`);
  return sharing.view(
    `${known.names.group ? `It belongs to ${known.names.group}. ` : ""}A guest has this one campaign, and nothing else of its group.`,
    listOf(["guest", "role", ""], Object.entries(known.guests).map(([user, role]) => [user, role, end(user)])),
    manages ? sharing.form("Share it", [text("user", "Mail address", { size: 26 }), menu("role", "Role", ["look", "work"])], add) : nothing,
  );
}

function tokens() {
  const revoke = ({ label }) => issuing.button("Revoke", label, () => post("/tokens/revoke", { label }).then(() => `Revoked the token for ${label}.`));
  const rows = known.tokens.filter((one) => one.active).map((one) => [one.label, one.read_only ? "look" : "take jobs and report", when(one.expires), revoke(one)]);
  const fields = [text("label", "Label"), menu("kind", "It can", [["robot", "take jobs and report"], ["reader", "only look"]]), text("days", "Days", { type: "number", required: false })];
  const issue = ({ label, kind, days }) => post("/tokens", { label, read_only: kind === "reader", days: days && Number(days) }).then(shownOnce);
  return issuing.view("Such a token works for this campaign alone.", listOf(["label", "it can", "expires", ""], rows), issuing.form("Make a token", fields, issue));
}

const copy = () =>
  copying.view(
    "A copy has the same problem. Any results are imported, and cost it no budget.",
    copying.form("Copy it", [text("to", "Name of the copy"), tick("results", "With its results")], async ({ to, results }) => goTo(await post("/copy", { to, results: Boolean(results) }))),
    manages ? html`<p><a href=${url(`${campaignUrl()}/dump`)} download>Download all of it as a dump</a></p>` : nothing,
  );

const rename = () =>
  renaming.view(
    "Its jobs keep their ids, and its tokens go on working. GROUP:NAME moves it to that group.",
    renaming.form("Rename it", [text("to", "New name"), reason()], async (fields) => goTo(await post("/rename", fields), "settings")),
  );

function end() {
  const archive = async ({ note }) => goTo(await post("/archive", { undo: settings.isArchived, note }), "settings");
  const remove = async ({ name, note }) => {
    if (name !== known.names.name) throw new Refusal(`To delete it, type its name: ${known.names.name}. Nothing was deleted.`);
    await request(campaignUrl(), { method: "DELETE", query: { note }, stores: true });
    sessionStorage.setItem("evohedra deleted", `Deleted ${name}. For 30 days you can bring it back: choose the state “deleted”.`);
    location.href = url("/");
  };
  return ending.view(
    "An archived campaign leaves the list, and can be read but not changed. A deleted one can be brought back for 30 days.",
    ending.form(settings.isArchived ? "Take it out of the archive" : "Archive it", [reason()], archive),
    ending.form("Delete it", [text("name", "Type its name to delete it"), reason()], remove),
  );
}

show(() => (known ? [works ? notifications() : nothing, guests(), manages ? tokens() : nothing, mayCreate ? copy() : nothing, manages ? [rename(), end()] : nothing] : nothing));
keepCurrent(load);
