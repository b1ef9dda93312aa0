// What hovering says. Text from the run goes in as text nodes only.

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const rounded = (chart, value) => Math.round(value * chart.stepsPerUnit) / chart.stepsPerUnit;
const withUnit = (chart, value) => rounded(chart, value) + (["%", "°C"].includes(chart.unit) ? "" : " ") + chart.unit;
const meanText = (chart, reading) => (reading ? withUnit(chart, reading.mean) : "n/a");

function rangeText(chart, reading) {
  return reading && reading.low < reading.high ? `${reading.low} to ${withUnit(chart, reading.high)}` : "";
}

const positionText = (run, position) => (run.isTimed ? clockLabel(position) : `sample ${Math.round(position) + 1}`);

// Milliseconds are noise in all but a close view.
const roughly = (position, view) => (view.to - view.from > 300 ? Math.round(position) : position);

function whenText(run, view, column) {
  const ends = [column.first, column.last].map((position) => positionText(run, roughly(position, view)));
  return ends[0] === ends[1] ? ends[0] : ends.join(" to ");
}

// The data holds the reporting machine's local time as if it were UTC.
function clockText(column) {
  const date = new Date(column.clock);
  return Number.isNaN(date.getTime()) ? "" : date.toISOString().slice(0, 19).replace("T", " ");
}

function row(color, name, value, range = "") {
  const swatch = make("i", `swatch ${color}`);
  return make("tr", "", make("th", "", swatch, name), make("td", "", value), make("td", "note", range));
}

// `columns` has the hovered column of each axis, where there is one.
function laneRows(chart, lane, columns) {
  const rows = [];
  // Layers are listed as they are stacked, under their total.
  for (const trace of lane.traces[0].isLayer ? [...lane.traces].reverse() : lane.traces) {
    const reading = columns[trace.axis] && readingIn(trace, columns[trace.axis]);
    if (trace.isLayer && !(reading?.mean > 0)) continue;
    rows.push(row(trace.color, trace.name, meanText(chart, reading), trace.isLayer ? "" : rangeText(chart, reading)));
  }
  if (lane.limit !== null) rows.push(row("limit", chart.limitName, withUnit(chart, lane.limit)));
  return rows;
}

function tooltipContent(run, view, { chart, lane, position, columns }) {
  const column = (run.axes.length === 1 && columns[0]) || { first: position, last: position };
  const overlaps = (span) => span.from <= column.last && column.first <= span.to;
  const context = [run.phases.filter(overlaps).at(-1)?.name, clockText(column)].filter(Boolean);
  return [
    make("p", "", make("b", "", lane.label), ` · ${whenText(run, view, column)}`),
    make("p", "note", context.join(" · ")),
    make("table", "", ...laneRows(chart, lane, columns)),
    // Among several runs, a finding that lasts would seem to be about whichever line is hovered.
    ...(run.axes.length === 1 ? lane.flags : [])
      .filter(overlaps)
      .map((flag) => make("p", "flagged", make("span", `badge ${flag.severity}`, flag.number), flag.message)),
  ];
}

// A lane of one run shows the hovered value in place of its peak or mean.
function readoutText(chart, lane, columns) {
  if (!columns || columns.length > 1) return lane.summary;
  return meanText(chart, columns[0] && readingIn(lane.traces.at(-1), columns[0]));
}
