// Puts two sets of edits of one problem together: two people's, or a person's and a new draft's.

import { isTyped, textOf } from "./fields.js";

const NOUNS = { constraints: "rule", min: "at least", max: "at most" };

const isTable = (value) => Boolean(value) && typeof value === "object" && !Array.isArray(value) && !isTyped(value);
const isListOfParts = (value) => Array.isArray(value) && value.every(isTable);

export function same(a, b) {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  return Object.keys(a).length === Object.keys(b).length && Object.keys(a).every((key) => same(a[key], b[key]));
}

export const identity = (part) => part.was ?? part.name;

/** A rule has no name. It is the one of `base` that it equals, or else shares most keys' values with. */
function byIdentity(parts = [], base = []) {
  const likeness = (a, b) => (a.type === b.type ? Object.keys(a).filter((key) => same(a[key], b[key])).length + 100 * same(a, b) : 0);
  const pairs = parts.flatMap((part) => (identity(part) ? [] : base.map((old, index) => ({ part, index, score: identity(old) ? 0 : likeness(part, old) }))));
  const origins = new Map();
  for (const { part, index, score } of pairs.sort((a, b) => b.score - a.score)) {
    if (score > 1 && !origins.has(part) && ![...origins.values()].includes(index)) origins.set(part, index);
  }
  const keyed = {};
  for (const part of parts) {
    let key = `part ${identity(part) ?? (origins.has(part) ? origins.get(part) + 1 : JSON.stringify(part))}`;
    while (key in keyed) key += " ";
    keyed[key] = part;
  }
  return keyed;
}

const inWords = (value) => (Array.isArray(value) ? value.map(inWords).join(", ") : isTable(value) ? Object.entries(value).map(([key, one]) => `${key} ${inWords(one)}`).join("; ") : textOf(value));

/** Where both have changed the same thing, mine stands, and `clashes` gets a sentence on theirs. */
export function merged(base, mine, theirs, clashes = [], path = []) {
  if (same(mine, base) || same(mine, theirs)) return theirs;
  if (same(theirs, base)) return mine;
  if ([base, mine, theirs].every((one) => isListOfParts(one ?? [])) && path.length === 1 && path[0] !== "allowed_points") {
    return Object.values(merged(...[base, mine, theirs].map((parts) => byIdentity(parts, base)), clashes, path));
  }
  if (isTable(mine) && isTable(theirs)) {
    // A part that either side has made another kind of has other keys, which do not mix.
    const keys = mine.type === theirs.type ? Object.keys({ ...theirs, ...mine }) : [];
    const entries = keys.map((key) => [key, merged(base?.[key], mine[key], theirs[key], clashes, [...path, key.replace(/^part /, "")])]);
    if (keys.length) return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  const place = path.slice(path[0] in NOUNS || path.length === 1 ? 0 : 1).map((key) => NOUNS[key] ?? key).join(" ");
  clashes.push(`${place}: they ${theirs === undefined ? "removed it" : `made it ${inWords(theirs).slice(0, 200)}`}, and the form has yours.`);
  return mine;
}
