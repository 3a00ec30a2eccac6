// Requests to the server, with failures in the words of these pages.

import { inWords } from "./remedies.js";

export const settings = JSON.parse(document.getElementById("settings").textContent);
/** A proxy may serve all of this under a path of its own. */
export const url = (path) => settings.root + path;
/** By its key, so that a page that is open goes on through a rename. */
export const campaignUrl = (key = settings.key) => `/v1/campaigns/@${encodeURIComponent(key)}`;
export const pageUrl = (tab = "", name = settings.campaign) => url(`/campaigns/${encodeURIComponent(name).replace("%3A", ":")}${tab && "/"}${tab}`);

const POLL_MILLISECONDS = 1500;

export class Refusal extends Error {
  /** `failure` is the server's error as data, if it has sent one. */
  constructor(message, status, failure = {}) {
    super(message);
    Object.assign(this, { status, failure });
  }
}

/** `stores` says that the request would store something, so that a failure can say whether it did. `wording` is for `inWords`. */
export async function request(path, { method = "GET", query = {}, json, body, stores = false, key, wording } = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value].flat().map((one) => [key, one]));
  const search = new URLSearchParams(pairs.filter(([, value]) => value !== "" && value != null));
  // Another site cannot set this header, so it cannot use our cookie to change anything.
  const headers = { "X-Evohedra-Page": "1", ...(json && { "Content-Type": "application/json" }), ...(key && { "Idempotency-Key": key }) };
  let response;
  try {
    response = await fetch(`${url(path)}?${search}`, { method, headers, body: json ? JSON.stringify(json) : body });
  } catch {
    response = null;
  }
  if (response?.ok) return response;
  const failure = await response?.json().catch(() => undefined);
  throw new Refusal(explain(response, failure, stores, wording), response?.status ?? 0, failure);
}

function explain(response, failure, stores, wording) {
  if (!response || response.status >= 500) {
    const what = response?.status === 503 ? "The server cannot reach its store" : response ? "The server has had a fault" : "The server does not answer";
    const outcome = stores ? " It is not known whether this was stored." : " Nothing was stored.";
    return `${what}.${outcome} What you typed is still here, so try again when it is back.`;
  }
  if (response.status === 401) return "You are signed out, and nothing was stored. Sign in again in another tab, and then try again here.";
  const text = failure?.mistakes?.map((one) => inWords(one, wording)).join("\n") ?? `The request was refused with the status ${response.status}.`;
  return stores && !["Nothing was", "It is not known"].some((words) => text.includes(words)) ? `${text}\nNothing was stored.` : text;
}

export const read = async (path, query) => (await request(path, { query })).json();
export const get = (route, query) => read(campaignUrl() + route, query);

export async function send(path, json) {
  const response = await request(path, { method: "POST", json, stores: true });
  return response.status === 204 ? undefined : response.json();
}

const unanswered = new Map();

/** A request that got no answer is sent again under the same key, so that it takes effect once. */
export async function post(route, json = {}, stores = true) {
  const asked = JSON.stringify([route, json]);
  if (stores && !unanswered.has(asked)) unanswered.set(asked, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  try {
    const response = await request(campaignUrl() + route, { method: "POST", json, stores, key: unanswered.get(asked) });
    unanswered.delete(asked);
    return response.status === 204 ? null : response.json();
  } catch (error) {
    if (error.status && error.status < 500) unanswered.delete(asked);
    throw error;
  }
}

export async function download(path, options) {
  const response = await request(path, options);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const file = await response.blob();
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
  return file;
}

/** Calls `load` now, and again whenever anyone has written to the campaign. */
export async function keepCurrent(load) {
  const banner = document.getElementById("connection");
  let seen;
  for (;;) {
    try {
      const stamp = document.hidden && seen !== undefined ? seen : await get("/changes");
      if (stamp !== seen) await load();
      seen = stamp;
      banner.hidden = true;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      banner.textContent = error.status === 401 ? "You are signed out. Load the page again to sign in. Typed results are kept." : error.status === 404 ? error.message : `This page may be out of date. ${error.message.split(". ")[0]}.`;
      banner.hidden = false;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}
