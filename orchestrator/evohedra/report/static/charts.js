const plotly = new Promise((resolve) => (window.Plotly ? resolve() : document.getElementById("plotly").addEventListener("load", resolve)));

export async function drawChart(element, { data, layout }) {
  await plotly;
  // On a touch screen a drag must scroll the page, and not zoom the chart.
  if (matchMedia("(any-pointer: coarse)").matches) layout.dragmode = false;
  await Plotly.react(element, data, layout, { responsive: true, displayModeBar: false });
}

/** Draws the charts within an element one by one, so that the first need not wait for the last. */
export async function drawCharts(within) {
  for (const chart of within.querySelectorAll(".chart")) {
    if (!chart.isConnected) return;
    await drawChart(chart, JSON.parse(chart.firstElementChild.textContent));
    await new Promise((resolve) => setTimeout(resolve));
  }
}
