const plotly = new Promise((resolve) => (window.Plotly ? resolve() : document.getElementById("plotly").addEventListener("load", resolve)));

/** The axes that the reader has picked outlast a newer report on a live page. */
let pickedAxes = null;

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
    const figure = JSON.parse(chart.firstElementChild.textContent);
    const tradeOffs = chart.closest(".trade-offs");
    await (tradeOffs ? drawTradeOffs(tradeOffs, chart, figure) : drawChart(chart, figure));
    await new Promise((resolve) => setTimeout(resolve));
  }
}

/** The reader picks the axes, and clicks a point for its recipe. */
async function drawTradeOffs(holder, chart, { data, layout }) {
  const { axes, points } = JSON.parse(holder.querySelector(":scope > script").textContent);
  const menus = [...holder.querySelectorAll("select")];
  let drawn = [];
  const redraw = () => {
    drawn = menus.map(({ value }) => value);
    const [x, y] = menus.map((menu) => menu.selectedIndex);
    const axis = (old, index) => ({ ...old, range: undefined, autorange: true, tickvals: undefined, ticktext: undefined, tickmode: undefined, ...axes[index] });
    const traces = data.map((trace, index) => ({ ...trace, x: points[index].map(({ values }) => values[x]), y: points[index].map(({ values }) => values[y]) }));
    return drawChart(chart, { data: traces, layout: { ...layout, xaxis: axis(layout.xaxis, x), yaxis: axis(layout.yaxis, y) } });
  };
  menus.forEach((menu, index) => {
    if ([...menu.options].some(({ text }) => text === pickedAxes?.[index])) menu.value = pickedAxes[index];
    menu.onchange = () => {
      const other = menus[1 - index];
      if (other.value === menu.value) other.value = drawn[index];
      pickedAxes = menus.map(({ value }) => value);
      redraw();
    };
  });
  await redraw();
  chart.on("plotly_click", ({ points: [point] }) => (holder.querySelector(".picked").textContent = points[point.curveNumber][point.pointNumber].text));
}
