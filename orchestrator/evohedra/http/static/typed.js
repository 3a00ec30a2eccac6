// What has been typed into the plate and not stored yet. The browser keeps it through any failure.

import { settings } from "./api.js";

const PREFIX = `evohedra ${settings.identity} `;

/** For each job's id: `cells`, the texts by column, and `planned`, the row as it was shown. */
export function typedRows() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return new Map(keys.sort().map((key) => [key.slice(PREFIX.length), JSON.parse(localStorage.getItem(key))]));
}

export function type(id, planned, column, text) {
  const cells = { ...JSON.parse(localStorage.getItem(PREFIX + id))?.cells, [column]: text };
  if (text === String(planned[column] ?? "")) delete cells[column];
  if (Object.keys(cells).length) localStorage.setItem(PREFIX + id, JSON.stringify({ cells, planned }));
  else discard(id);
}

export const discard = (id) => localStorage.removeItem(PREFIX + id);

/** The typed rows as the CSV file that a user would have saved, with its ids and header. */
export function asSheet() {
  const rows = [...typedRows()].map(([id, { cells, planned }]) => ({ ...planned, ...cells, id }));
  const header = [...new Set(["id", ...rows.flatMap(Object.keys)])];
  const line = (cells) => cells.map((cell) => `"${String(cell ?? "").replaceAll('"', '""')}"`).join(",");
  const body = [header, ...rows.map((row) => header.map((name) => row[name]))].map(line).join("\n");
  return { name: "the sheet", body, ids: rows.map((row) => row.id) };
}
