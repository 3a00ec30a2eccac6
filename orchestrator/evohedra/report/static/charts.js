/** Draws the charts within an element one by one, so that the first need not wait for the last. */
export async function drawCharts(within) {
  // On a touch screen a drag must scroll the page, and not zoom the chart.
  const isTouched = matchMedia("(any-pointer: coarse)").matches;
  for (const chart of within.querySelectorAll(".chart")) {
    if (!chart.isConnected) return;
    const { data, layout } = JSON.parse(chart.firstElementChild.textContent);
    if (isTouched) layout.dragmode = false;
    await Plotly.newPlot(chart, data, layout, { responsive: true, displayModeBar: false });
    await new Promise((resolve) => setTimeout(resolve));
  }
}
