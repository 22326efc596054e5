// Draws plots and bars with Chart.js.

const INK = "#1f2933";
const GREY = "#8793a0";
const PALETTE = ["#1f6fb2", "#d9572b", "#2a9068", "#8a56ac", "#c2900c", "#c94f8a", "#3aa6b9"];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#47535f";
Chart.defaults.borderColor = "#e9ecef";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

const colourOf = (index) => (index < 0 ? GREY : PALETTE[index % PALETTE.length]);

// Leaves ticks at 1, 2 and 5 on a short logarithmic axis, and at whole decades on a long one.
function thinDecades(scale) {
  const [low, high] = [Math.log10(scale.min), Math.log10(scale.max)];
  if (!(high - low > 0.7)) return;
  const leads = high - low < 2.5 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += Math.ceil((high - low) / 8)) {
    ticks.push(...leads.map((lead) => ({ value: Number(`${lead}e${power}`) })));
  }
  scale.ticks = ticks.filter(({ value }) => value >= scale.min && value <= scale.max);
}

function axisOf({ label, logarithmic }) {
  return {
    type: logarithmic ? "logarithmic" : "linear",
    title: { display: Boolean(label), text: shortened(label, 36) },
    ticks: { callback: (value) => numberText(value), maxTicksLimit: 9, maxRotation: 0, includeBounds: false },
    afterBuildTicks: logarithmic ? thinDecades : undefined,
  };
}

const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function pointsOf(series) {
  const [ys, deviations] = [numbersOf(series.y), numbersOf(series.deviation)];
  return numbersOf(series.x).map((x, k) => ({ x, y: ys[k], value: ys[k], deviation: deviations[k] }));
}

// `range` is that of the series that set the vertical axis.
function datasetsOf(series, index, [least, most]) {
  const colour = colourOf(series.colour);
  const data = pointsOf(series);
  const crowded = data.length > 300;
  const base = { label: shortened(series.name, 36), data, borderColor: colour, backgroundColor: colour, order: -index };
  const line = { ...base, showLine: true, borderWidth: 2, pointRadius: 0, pointStyle: "line" };
  const area = { ...line, borderWidth: 0, backgroundColor: `${colour}33`, pointStyle: "rect" };
  const edge = (z) => data.map(({ x, y, deviation }) => ({ x, y: y + z * deviation }));
  const band = [{ ...area, label: "95% band", data: edge(-1.96), fill: "+1" }, { ...area, label: "", data: edge(1.96) }];
  const atEdge = (point) => ({ ...point, y: Math.min(Math.max(point.y, 1.1 * least - 0.1 * most), 1.1 * most - 0.1 * least) });
  const dataset = {
    line: () => line,
    dashed: () => ({ ...line, borderDash: [6, 4], borderWidth: 1.5 }),
    line_and_points: () => ({ ...line, pointRadius: 3, pointStyle: "circle" }),
    points: () => ({ ...base, borderWidth: 0, pointRadius: crowded ? 1.6 : data.length > 3 ? 2.8 : 5,
                     backgroundColor: colour + (crowded ? "77" : "dd") }),
    area: () => ({ ...area, fill: "origin" }),
    crosses: () => ({ ...base, data: data.map(atEdge), pointRadius: 7, borderWidth: 2.5, hoverBorderWidth: 2.5,
                      pointStyle: data.map((point) => (atEdge(point).y === point.y ? "crossRot" : "triangle")),
                      pointRotation: data.map((point) => (point.y < atEdge(point).y ? 180 : 0)) }),
  }[series.mark]();
  return data.some((point) => point.deviation > 0) ? [dataset, ...band] : [dataset];
}

function plot(figure) {
  const heights = figure.series.filter(({ mark }) => mark !== "crosses").flatMap(({ y }) => numbersOf(y)).filter(Number.isFinite);
  const range = [heights.reduce((a, b) => Math.min(a, b), Infinity), heights.reduce((a, b) => Math.max(a, b), -Infinity)];
  const datasets = figure.series.flatMap((series, index) => datasetsOf(series, index, range));
  const sort = (a, b) => a.datasetIndex - b.datasetIndex;
  const labels = { usePointStyle: true, boxWidth: 9, boxHeight: 7, padding: 14, filter: (item) => item.text, sort };
  const label = ({ raw, dataset }) =>
    `${dataset.label} at ${numberText(raw.x, 7)}: ${uncertainText(raw.value, raw.deviation)}`.trim();
  const hasPoints = figure.series.some(({ mark }) => mark === "points");
  return {
    type: "scatter",
    data: { datasets },
    options: {
      scales: { x: axisOf(figure.x), y: axisOf(figure.y) },
      interaction: { mode: "nearest", axis: hasPoints ? "xy" : "x", intersect: false },
      plugins: {
        legend: { display: datasets.some((dataset) => dataset.label), align: "end", labels },
        tooltip: { filter: ({ raw }) => "value" in raw, callbacks: { label } },
      },
    },
  };
}

function bars(figure, holder) {
  holder.style.height = `${Math.max(160, 70 + 22 * figure.names.length)}px`;
  const backgroundColor = figure.names.map((_, k) => colourOf(figure.highlighted[k] === false ? -1 : 0));
  return {
    type: "bar",
    data: { labels: figure.names, datasets: [{ data: numbersOf(figure.values), backgroundColor }] },
    options: {
      indexAxis: "y",
      scales: { x: axisOf(figure.axis), y: { grid: { display: false }, ticks: { autoSkip: false, callback: (k) => shortened(figure.names[k], 22) } } },
      plugins: { legend: { display: false } },
    },
  };
}

function chartView(element, figure) {
  const canvas = element.querySelector("canvas");
  const chart = new Chart(canvas, { plot, bars }[figure.kind](figure, canvas.parentNode));
  return { close: () => chart.destroy() };
}

