// What the model expects over two variables, or a mixture, around one recipe.

import { post } from "./api.js";
import { drawChart } from "./charts.js";
import { namesOf } from "./recipe.js";
import { Activity, choice, debounced, field, html, nothing } from "./view.js";

export class Contour {
  #drawing = new Activity();
  #holder = document.createElement("div");
  #drawSoon = debounced(() => this.#draw());
  #point = null;
  #axes = [];
  #caption = "";

  follow(point) {
    this.#point = point;
    this.#drawSoon();
  }

  #draw() {
    return this.#drawing.run("", async (isLatest) => {
      const { axes, caption, charts } = await post("/contours", { axes: this.#axes, point: this.#point }, false);
      if (!isLatest()) return;
      this.#axes = axes;
      this.#caption = caption;
      const figures = Object.values(charts);
      while (this.#holder.children.length > figures.length) this.#holder.lastChild.remove();
      // A chart takes its width from the page, so it must be on it first.
      setTimeout(() => figures.forEach((figure, index) => drawChart(this.#holder.children[index] ?? this.#holder.appendChild(document.createElement("div")), figure)));
    });
  }

  /** A mixture is a triangle by itself. Any other name needs a second one. */
  #choose(index, name, names, mixtures) {
    const other = this.#axes.length === 2 ? this.#axes[1 - index] : null;
    const second = other && other !== name ? other : names.find((one) => one !== name);
    this.#axes = mixtures.includes(name) ? [name] : index ? [second, name] : [name, second];
    this.#draw();
  }

  view({ variables }) {
    if (!this.#caption) return this.#drawing.view();
    const names = variables.flatMap(namesOf);
    const mixtures = variables.filter(({ components }) => components?.length > 2).map(({ name }) => name);
    const isPair = this.#axes.length === 2;
    const across = isPair ? this.#axes[0] : variables.find(({ name, components }) => [name, ...(components ?? [])].includes(this.#axes[0]))?.name;
    const menu = (label, index, options, chosen) => field(label, choice(options, chosen, (name) => this.#choose(index, name, names, mixtures)));
    return html`<section id="contour">
      <h2>What lies around it?</h2>
      <div class="controls">${menu("Across", 0, [...mixtures, ...names], across)} ${isPair ? menu("Up", 1, names, this.#axes[1]) : nothing}</div>
      <p class="soft">${this.#caption}</p>
      ${this.#drawing.view()} ${this.#holder}
    </section>`;
  }
}
