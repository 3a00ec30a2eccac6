// A plate's jobs in their wells, shaded by one of their values.

import { settings } from "./api.js";
import { html, shown } from "./view.js";

export const SIZES = Object.keys(settings.wells).map(Number);
const LABEL_COLOURS = ["#cfe0f5", "#fbdcc0", "#cfead0", "#ecd3ee", "#f6efb9", "#c9ecec", "#f6cfd2", "#dedede"];

function shading(values) {
  const numbers = values.filter((value) => typeof value === "number");
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const labels = [...new Set(values)].sort();
  return (value) => {
    if (value === null) return "#f4f6f9";
    if (typeof value !== "number") return LABEL_COLOURS[labels.indexOf(value) % LABEL_COLOURS.length];
    return `hsl(212 62% ${95 - (high > low ? (30 * (value - low)) / (high - low) : 10)}%)`;
  };
}

/** Each job has an `id`, a `plate`, a `well` and a `value`. `sizes` are by plate, and the only one need not be named. */
export function wellMaps(jobs, sizes, onWell) {
  const colourOf = shading(jobs.map((job) => job.value));
  const cell = (job) =>
    job
      ? html`<td style="background: ${colourOf(job.value)}">
          <button title=${job.id} aria-label="${job.well}: ${shown(job.value, 4)}" tabindex="-1" @click=${() => onWell(job.id)}>${shown(job.value, 4)}</button>
        </td>`
      : html`<td></td>`;
  return [...Map.groupBy(jobs.filter((job) => job.well), (job) => job.plate ?? Object.keys(sizes)[0])].map(([plate, own]) => {
    const { rows, columns: width } = settings.wells[sizes[plate]];
    const columns = Array.from({ length: width }, (_, column) => column + 1);
    const byWell = new Map(own.map((job) => [job.well, job]));
    return html`<div class="scroll" tabindex="0">
      <table class="wells">
        <caption>Plate ${plate}</caption>
        <tr><td style="border: 0; min-width: 0; width: auto; height: auto"></td>${columns.map((column) => html`<th scope="col">${column}</th>`)}</tr>
        ${rows.map((row) => html`<tr><th scope="row">${row}</th>${columns.map((column) => cell(byWell.get(row + column)))}</tr>`)}
      </table>
    </div>`;
  });
}
