// Fits charts and wide tables onto the paper.

// What both A4 and Letter have within their margins, in CSS pixels.
const PAPER_WIDTHS = { portrait: 685, landscape: 945 };

/** Lets the style sheet scale each chart and each table that is too wide for the paper. */
function fitToPaper() {
  const orientation = document.getElementById("plate") ? "landscape" : "portrait";
  for (const svg of document.querySelectorAll(".main-svg")) {
    const [width, height] = ["width", "height"].map((name) => svg.getAttribute(name));
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.parentElement.style.setProperty("--width", `${width}px`);
    svg.parentElement.style.setProperty("--shape", `${width} / ${height}`);
  }
  for (const table of document.querySelectorAll(".scroll > table")) {
    const probe = table.cloneNode(true);
    probe.classList.add("as-printed");
    document.body.append(probe);
    table.style.setProperty("--fit", Math.min(1, PAPER_WIDTHS[orientation] / probe.offsetWidth));
    probe.remove();
  }
}

addEventListener("beforeprint", fitToPaper);
addEventListener("afterprint", () => document.querySelectorAll(".main-svg").forEach((svg) => svg.removeAttribute("viewBox")));
