// Line charts with bands, on Chart.js. A page that uses them loads it with `chart_library()`.

import { inPixels, PALETTE, swatch } from "./arms.js";
import { fill, h } from "./dom.js";
import { amount, capitalised, score } from "./format.js";

/** Bands overlap, so the more there are, the fainter each is. */
const bandOpacity = (count) => Math.min(0.18, 0.6 / count);

/** A canvas cannot read CSS variables, so have the page work the colour out. */
function resolved(colour, opacity = 1) {
  const probe = document.body.appendChild(h("span", { style: `color: ${colour}` }));
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
  probe.remove();
  return `rgba(${red}, ${green}, ${blue}, ${opacity})`;
}

// Lines need not share their x values, so the tooltip takes the nearest point of each.
Chart.Interaction.modes.nearestOfEach = (chart, event) => {
  const { x } = Chart.helpers.getRelativePosition(event, chart);
  return chart.getSortedVisibleDatasetMetas().flatMap(({ data, index: datasetIndex }) => {
    if (!chart.data.datasets[datasetIndex].line || !data.length) return [];
    if (chart.data.datasets[datasetIndex].line.continues && x < data[0].x) return [];
    const distance = (at) => Math.abs(data[at].x - x);
    const index = data.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0);
    return data[index].skip ? [] : [{ element: data[index], datasetIndex, index }];
  });
};

function lineDatasets(line, opacity) {
  const points = (values) => line.x.map((x, at) => ({ x, y: values[at] }));
  const colour = resolved(line.colour);
  const edge = { borderWidth: 0, pointRadius: 0, order: 2 };
  const band = line.low?.some((value) => value !== null)
    ? [
        { ...edge, data: points(line.low) },
        { ...edge, data: points(line.high), fill: "-1", backgroundColor: resolved(line.colour, opacity) },
      ]
    : [];
  const mean = {
    line,
    data: points(line.mean),
    borderColor: colour,
    backgroundColor: colour,
    borderDash: line.dash,
    borderWidth: line.isGuide ? 1.25 : 2.25,
    pointRadius: line.x.length === 1 ? 4 : 0,
    pointHoverRadius: line.isGuide ? 0 : 4,
    order: 1,
  };
  const marks = (line.marks ?? []).map(({ x, y, shape }) => ({
    data: [{ x, y }],
    pointStyle: shape,
    pointRadius: 7,
    backgroundColor: colour,
    borderColor: resolved("var(--text)"),
    borderWidth: 1.25,
    clip: false,
    order: 0,
  }));
  return [...band, mean, ...marks];
}

/** With few repeats a band is so wide that showing all of it would flatten the lines. */
function cropped(lines, ceiling = Infinity) {
  const values = (key) => lines.flatMap((line) => line[key] ?? []).filter((value) => value !== null);
  const least = (key) => values(key).reduce((one, other) => Math.min(one, other), Infinity);
  const most = (key) => values(key).reduce((one, other) => Math.max(one, other), -Infinity);
  const room = (most("mean") - least("mean")) / 2;
  const [min, max] = [Math.max(least("mean") - room, least("mean") < 0 ? -Infinity : 0), Math.min(most("mean") + room, ceiling)];
  return room > 0 ? { ...(least("low") < min && { min }), ...(most("high") > max && { max }) } : {};
}

/** Chart.js may count ticks from the first point, which gives 52.05, 152.05 and so on. */
function roundTicks(scale) {
  const [first, second, third] = scale.ticks.map(({ value }) => value);
  const step = third === undefined ? second - first : Math.max(second - first, third - second);
  if (!(step > 0)) return;
  const [from, to] = [Math.ceil(scale.min / step - 1e-9), Math.floor(scale.max / step + 1e-9)];
  scale.ticks = Array.from({ length: to - from + 1 }, (_, at) => ({ value: Number(((from + at) * step).toPrecision(10)) }));
}

/** The axis may leave room above a score's best value, but does not number it. */
function capTicks(scale, ceiling = Infinity) {
  scale.ticks = scale.ticks.filter(({ value }) => value <= ceiling + 1e-9);
}

function options({ xTitle, yTitle, format = score, tickFormat, cropsBands, ceiling }, lines) {
  const [muted, grid] = [resolved("var(--muted)"), resolved("var(--line)")];
  const axis = (title, callback) => ({
    type: "linear",
    title: { display: true, text: capitalised(title), color: muted },
    ticks: { color: muted, maxTicksLimit: 8, maxRotation: 0, includeBounds: false, ...(callback && { callback }) },
    grid: { color: grid, tickLength: 6 },
    border: { display: false },
  });
  const label = ({ dataset: { line }, dataIndex: at }) => {
    const hasBand = (line.low?.[at] ?? null) !== null;
    return ` ${line.label}: ${format(line.mean[at])}${hasBand ? ` (${format(line.low[at])} to ${format(line.high[at])})` : ""}`;
  };
  const title = (items) => {
    const point = items.find((item) => !item.dataset.line.isGuide);
    return point ? `${capitalised(xTitle)}: ${amount(point.parsed.x)}` : "";
  };
  return {
    animation: false,
    locale: "en",
    maintainAspectRatio: false,
    interaction: { mode: "nearestOfEach", intersect: false },
    scales: { x: { ...axis(xTitle), bounds: "data", afterBuildTicks: roundTicks }, y: { ...axis(yTitle, tickFormat), afterBuildTicks: (scale) => capTicks(scale, ceiling), ...(cropsBands && cropped(lines, ceiling)) } },
    plugins: {
      legend: { display: false },
      tooltip: { position: "nearest", itemSort: (a, b) => b.parsed.y - a.parsed.y, callbacks: { title, label } },
    },
  };
}

/** A level across the whole width of some lines. */
export function guide(label, level, lines) {
  const ends = lines.flatMap(({ x }) => (x.length ? [x[0], x.at(-1)] : []));
  return { label, x: [Math.min(...ends), Math.max(...ends)], mean: [level, level], colour: "var(--muted)", dash: inPixels(PALETTE.guideDash), isGuide: true };
}

/**
 * Put a chart in `element`, and return the function that draws `{lines, xTitle, yTitle, format, tickFormat, cropsBands, ceiling}`.
 * A line is `{label, colour, dash, x, mean, low, high, marks: [{x, y, shape}]}`. One that `continues` another's label is shown and hidden with it.
 */
export function lineChart(element) {
  const canvas = h("canvas", { role: "img" });
  const legend = h("div.legend");
  const hidden = new Set();
  let chart, latest;
  fill(element, h("div.plot", canvas), legend);

  function toggle(label) {
    if (!hidden.delete(label)) hidden.add(label);
    draw(latest);
  }

  function draw(figure) {
    latest = figure;
    const { lines, xTitle, yTitle } = figure;
    Chart.defaults.font.family = getComputedStyle(element).fontFamily;
    chart ??= new Chart(canvas, { type: "line" });
    const visible = lines.filter(({ label, continues }) => !hidden.has(continues ?? label));
    chart.data.datasets = visible.flatMap((line) => lineDatasets(line, bandOpacity(visible.length)));
    chart.options = options(figure, visible);
    chart.update();
    canvas.ariaLabel = `${capitalised(yTitle)} over ${xTitle}: ${lines.map(({ label }) => label).join(", ")}`;
    const entry = (line) =>
      h("button", { "aria-pressed": String(!hidden.has(line.label)), title: "Show or hide", onclick: () => toggle(line.label) }, swatch(line), line.label);
    fill(legend, lines.length > 1 && lines.filter(({ continues }) => !continues).map(entry));
  }

  addEventListener("themechange", () => latest && draw(latest));
  return draw;
}
