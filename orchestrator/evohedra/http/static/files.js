// Files that the user chooses, and how they are to be read.

import { choice, field, html } from "./view.js";

const ENCODINGS = [["", "UTF-8"], ["cp1252", "Western (Windows)"], ["cp1250", "Central European"], ["utf-16", "UTF-16"]];
const DECIMAL_MARKS = [["", "as found"], [".", "point"], [",", "comma"]];

/** Reads the chosen files at once, so that saving one again meanwhile changes nothing here. */
export function fileInput(onFiles, takesSeveral = false) {
  const onChange = async ({ target }) => {
    const files = await Promise.all([...target.files].map(async (file) => ({ name: file.name, body: await file.arrayBuffer() })));
    if (files.length) onFiles(...files);
  };
  return html`<input type="file" ?multiple=${takesSeveral} @click=${(event) => (event.target.value = "")} @change=${onChange} />`;
}

export const inBase64 = ({ body }) =>
  new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.readAsDataURL(new Blob([body]));
  });

/** `setter` gives, for a key of the `options`, what takes its new value. */
export const decimalControl = (options, setter) => field("Decimal mark", choice(DECIMAL_MARKS, options.decimal, setter("decimal")));

export const textControl = (label, value, onText, placeholder = "") =>
  field(label, html`<input size="12" placeholder=${placeholder} .value=${value ?? ""} @change=${({ target }) => onText(target.value.trim())} />`);

export const readingControls = (options, setter) => [
  field("Encoding", choice(ENCODINGS, options.encoding, setter("encoding"))),
  decimalControl(options, setter),
  textControl("Page of a workbook", options.page, setter("page"), "all"),
];
