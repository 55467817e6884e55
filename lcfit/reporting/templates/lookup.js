"use strict";
// Draws the curves that lookup.py packed. Users' text is only ever set as textContent.
const [LEVEL, FUTURE, EXPECTED, CHANGE, CHANCE] = ["#0072B2", "#009E73", "#CC79A7", "#E69F00", "#D55E00"];
const BOX = { left: 70, right: 880, top: 12, bottom: 280 };
const MOST_OPEN = 3; // of one learner's curves
const byId = (id) => document.getElementById(id);
const learners = Map.groupBy(JSON.parse(byId("curve-data").textContent), ([id]) => id);
const ids = [...learners.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const content = await new Response(stream).arrayBuffer();
  const end = new Uint8Array(content).indexOf(10); // of the first line
  const curve = JSON.parse(new TextDecoder().decode(content.slice(0, end)));
  const count = curve.parts.reduce((sum, [, , columns]) => sum + columns, 0);
  let place = 0;
  const steps = [...new Int16Array(content.slice(end + 1, end + 1 + 2 * count))];
  const trials = steps.map((step) => curve.span[0] + curve.unit * (place += step));
  const levels = [...new Uint8Array(content.slice(end + 1 + 2 * count))];
  const values = (columns) => levels.splice(0, columns).map((level) => curve.low + (level - 1) * curve.step);
  // Each part is its trials, and then a row for each kind of value.
  const parts = { scores: [], outliers: [], unused: [], expected: [], level: [], breaks: [], future: [] };
  for (const [name, rows, columns] of curve.parts) {
    parts[name].push([trials.splice(0, columns), ...Array.from({ length: rows - 1 }, () => values(columns))]);
  }
  return { ...curve, ...parts, chances: levels.map((level) => level / 255) };
}

const short = (value) => String(Number(value.toPrecision(10)));

function ticks(low, high) {
  const rough = (high - low) / 7, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

function shape(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function chart(svg, curve) {
  const first = curve.span[0], last = Math.max(curve.span[1], curve.future[0]?.[0].at(-1) ?? first);
  const span = last - first || 1, range = 250 * curve.step, high = curve.low + range;
  const x = (trial) => BOX.left + 8 + ((trial - first) / span) * (BOX.right - BOX.left - 8);
  const y = (value) => BOX.bottom - 18 - ((value - curve.low) / range) * (BOX.bottom - BOX.top - 26);
  const points = (trials, values) => trials.map((trial, at) => `${x(trial).toFixed(1)} ${y(values[at]).toFixed(1)}`);
  const line = (name, d, stroke, width, more = {}) =>
    shape(svg, "path", { class: name, d, stroke, fill: "none", "stroke-width": width, "stroke-linecap": "round", ...more });
  const through = (trials, values) => `M${points(trials, values).join("L")}`;
  const band = (name, trials, lows, highs, fill, opacity) => {
    const d = `${through(trials, lows)}L${points(trials, highs).reverse().join("L")}z`;
    shape(svg, "path", { class: name, d, fill, opacity });
  };
  const bar = (name, from, to, height, fill, opacity) =>
    shape(svg, "rect", { class: name, x: x(from) - 1, y: BOX.bottom - height, width: x(to) - x(from) + 2, height, fill, opacity });
  const text = (words, attributes) => shape(svg, "text", { "text-anchor": "middle", ...attributes }, words);

  for (const [, from, to] of curve.starts) bar("interval", from, to, BOX.bottom - BOX.top, CHANGE, 0.25);
  const bin = (curve.span[1] - first) / curve.chances.length;
  curve.chances.forEach((chance, at) => {
    if (chance) bar("chance", first + at * bin, first + (at + 1) * bin, 40 * chance, CHANCE, 1);
  });
  for (const [trials] of curve.breaks) {
    const length = trials.length <= 40 ? BOX.bottom - BOX.top : 10;
    line("breaks", trials.map((trial) => `M${x(trial)} ${BOX.top}v${length}`).join(""), "#bbb", 0.8);
  }
  line("axes", `M${BOX.left} ${BOX.top}V${BOX.bottom}H${BOX.right}`, "#222", 1);
  for (const tick of ticks(first, first + span)) text(short(tick), { x: x(tick), y: BOX.bottom + 18 });
  for (const tick of ticks(curve.low, high)) text(short(tick), { x: BOX.left - 6, y: y(tick) + 4, "text-anchor": "end" });
  text("Trial", { x: (BOX.left + BOX.right) / 2, y: BOX.bottom + 42 });
  text(byId("curves").dataset.measure, { transform: "translate(14 146) rotate(-90)" });

  const marks = (trials, values, mark) => points(trials, values).map((point, at) => `M${point}${mark(values[at])}`).join("");
  const outlier = (value) =>
    value > high + curve.step ? "m0-4l4 7h-8z" : value < curve.low ? "m0 4l4-7h-8z" : "m-3-3l6 6m0-6l-6 6";
  for (const dots of curve.scores) line("scores", marks(...dots, () => "h0"), "#666", dots[0].length > 200 ? 3 : 4.5);
  for (const dots of curve.unused) line("unused", marks(...dots, () => "h0"), "#ccc", 3);
  for (const dots of curve.outliers) line("outliers", marks(...dots, outlier), "#000", 1.2);
  for (const dots of curve.expected) line("expected", through(...dots), EXPECTED, 1);
  for (const [trials, values, lows, highs] of curve.level) {
    band("band", trials, lows, highs, LEVEL, 0.25);
    line("piece", through(trials, values), LEVEL, 2.5);
  }
  for (const [trials, values, lows, highs, ...single] of curve.future) {
    if (curve.block === 1) band("to-come", trials, ...single, FUTURE, 0.1);
    band("future-band", trials, lows, highs, FUTURE, 0.3);
    line("future", through(trials, values), FUTURE, 2.5, { "stroke-dasharray": "6 5" });
  }
}

function draw(id, task, curve) {
  const figure = document.createElement("figure");
  chart(shape(figure, "svg", { viewBox: "0 0 900 330", role: "img", "font-size": 13 }), curve);
  const changes = curve.starts.map(([trial, low, high], at) => {
    const cause = curve.causes[at] ? `; coincides with ${curve.causes[at]}` : "";
    return `trial ${short(trial)} (95% interval ${short(low)} to ${short(high)}${cause})`;
  });
  const whole = curve.p === null ? "Not tested for a transition: there is room for one piece only." : "No clear transition.";
  const smooth = curve.level.length ? whole : "Not fitted.";
  figure.appendChild(document.createElement("figcaption")).textContent = [
    `Participant ${id}${task ? `, ${task}` : ""}${curve.group === null ? "" : `, group ${curve.group}`}.`,
    changes.length ? `Changed at ${changes.join(", ")}.` : smooth,
    curve.p === null ? "" : `Against one smooth curve, p ${curve.p < 0.001 ? "< 0.001" : `= ${curve.p.toPrecision(2)}`}.`,
    curve.block > 1 ? `Each dot is a mean of about ${curve.block} scores.` : "",
    curve.unused.length ? "Pale scores were left out by the length rules." : "",
  ].join(" ");
  return figure;
}

async function show() {
  const id = byId("learner").value;
  const figures = await Promise.all(
    (learners.get(id) ?? []).map(async ([, task, packed]) => draw(id, task, await unpack(packed))),
  );
  if (id !== byId("learner").value) return; // the reader has moved on
  if (figures.length > MOST_OPEN) {
    const fold = document.createElement("details");
    fold.appendChild(document.createElement("summary")).textContent = `${figures.length - MOST_OPEN} more`;
    fold.append(...figures.splice(MOST_OPEN, Infinity, fold));
  }
  byId("curves").replaceChildren(...(figures.length || !id ? figures : [`${id} is not on this page.`]));
}

function step(by) {
  byId("learner").value = ids.at((ids.indexOf(byId("learner").value) + by) % ids.length) ?? "";
  show();
}

byId("learners").append(...ids.map((id) => new Option("", id)));
byId("learner").addEventListener("input", show);
byId("previous").addEventListener("click", () => step(-1));
byId("next").addEventListener("click", () => step(1));
step(1);
