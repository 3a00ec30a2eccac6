// The server's errors in the words of these pages. It sends each mistake as a place, a cause and the code of a remedy.

const REMEDIES = {
  "skip-bad": "Mend these cells, or tick “Skip bad rows” to store the other rows.",
  correct: "To replace stored results, upload or review them with “Correct stored results” ticked.",
  encoding: "Choose its “Encoding” under “How to read it”, or save it as CSV UTF-8.",
  decimal: "Or choose the “Decimal mark”.",
  "map-column": "Give its heading under “How to read it”, or give the variable a “Value in earlier results”.",
  "map-amounts": "",
  assume: "Give it a “Value in earlier results”.",
  was: "If it is, undo your edits and type the new name over the old one.",
  "keep-name": "Keep that name.",
  variable: "Something must be “I set it”.",
  force: "",
  "raise-stock": "Raise it under “Problem”.",
  "import-fidelity": "Reject it, and import the result with its fidelity under “Results”.",
  group: "Choose one.",
  page: "Give one as the “Page of a workbook”.",
  "well-plate": "Give it under “How to read it”.",
  "map-readings": "Give the heading under “How to read it”.",
  wells: "Get a plate first.",
  "printed-wells": "First choose the size that you printed, under “Wells”.",
};

/** A page may have its own name for the place, and its own words for some remedies. */
export function inWords(mistake, { where = (one) => one.where, remedies = {} } = {}) {
  const place = where(mistake);
  const remedy = { ...REMEDIES, ...remedies }[mistake.remedy];
  return [place && `${place}:`, mistake.cause, remedy].filter(Boolean).join(" ");
}
