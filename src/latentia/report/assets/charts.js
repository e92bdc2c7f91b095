// What every view shares, and the plain charts. Users' text reaches the page only through
// `element`, as a text node, and Plotly only through `label`.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const percent = (share, places = 1) => `${(100 * share).toFixed(places)}%`;
const folded = (text) => text.normalize("NFKC").toLowerCase().trim();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Plotly reads some HTML in its labels. */
function label(text, most = Infinity) {
  const letters = Array.from(text);
  const short = letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A row of a list of bars. `lengths` are shares of the full width: the bar, and a pale one behind. */
function barRow(name, lengths, figure) {
  const bars = lengths.map((length, place) =>
    element("span", { className: place ? "pale" : "", style: `width:${percent(Math.max(0, length))}` }));
  const track = element("span", { className: "track" }, ...bars.reverse());
  return element("li", {}, name, track, element("span", { className: "number" }, figure));
}

function axis(title, more = {}) {
  const line = colour("line");
  return { title: { text: title, standoff: 8 }, gridcolor: line, zerolinecolor: line, automargin: true, fixedrange: true, ...more };
}

function draw(id, traces, layout) {
  const usual = {
    margin: { l: 4, r: 8, t: 8, b: 4 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "system-ui, sans-serif", color: colour("soft"), size: 12 },
    hovermode: "closest",
    showlegend: false,
    dragmode: false,
  };
  if (layout.height) byId(id).style.height = `${layout.height}px`;
  return Plotly.react(id, traces, { ...usual, ...layout }, { responsive: true, displayModeBar: false, showTips: false });
}

function trace(series) {
  const common = { name: series.name, x: series.x, y: series.y, hovertemplate: "%{x}: %{y:,.5~g}<extra></extra>" };
  if (series.style === "bar") return { ...common, type: "bar", marker: { color: colour("main") } };
  const markers = {
    line: { color: colour("main"), size: series.x.length > 40 ? 1 : 6 },
    point: { color: colour("good"), size: 11 },
    chosen: { color: colour("mark"), size: 20, symbol: "circle-open", line: { width: 3 } },
  };
  const mode = series.style === "line" ? "lines+markers" : "markers";
  const errors = series.error ? { error_y: { array: series.error, thickness: 1 } } : {};
  return { ...common, ...errors, mode, marker: markers[series.style] };
}

for (const chart of DATA.charts) {
  const xs = chart.series[0].x;
  const few = xs.length <= 16 && xs.every(Number.isInteger) ? { tickvals: xs } : {};
  const scale = (name) => (chart.log.includes(name) ? { type: "log", exponentformat: "power" } : {});
  draw(`chart-${chart.name}`, chart.series.map(trace), {
    xaxis: axis(chart.x_label, { ...scale("x"), ...few }),
    yaxis: axis(chart.y_label, scale("y")),
    showlegend: chart.series.length > 1,
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
  });
}
