"use strict";
// Draws the curves that lookup.py packed. Users' text is only ever set as textContent.
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7"];
const BOX = { left: 70, right: 880, top: 12, bottom: 280 };
const byId = (id) => document.getElementById(id);
const learners = Map.groupBy(JSON.parse(byId("curve-data").textContent), ([id]) => id);
const ids = [...learners.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const content = await new Response(stream).arrayBuffer();
  const end = new Uint8Array(content).indexOf(10); // of the first line
  const curve = JSON.parse(new TextDecoder().decode(content.slice(0, end)));
  const levels = [...new Int16Array(content.slice(end + 1))];
  const fitted = running(levels.slice(curve.count));
  const steps = Array(curve.count).fill(1).with(0, curve.first);
  curve.gaps[0].forEach((before, at) => (steps[before + 1] = curve.gaps[1][at]));
  return {
    ...curve,
    trials: running(steps),
    levels: levels.slice(0, curve.count),
    pieces: curve.pieces.map((length) => fitted.splice(0, length)),
  };
}

function running(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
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

function draw(id, task, curve) {
  const figure = document.createElement("figure");
  const svg = shape(figure, "svg", { viewBox: "0 0 900 330", role: "img", "font-size": 13 });
  const { trials, pieces } = curve;
  const first = trials[0], span = trials.at(-1) - first || 1;
  const most = [curve.levels, ...pieces].flat().reduce((a, b) => Math.max(a, b), 1);
  const x = (trial) => BOX.left + 8 + ((trial - first) / span) * (BOX.right - BOX.left - 8);
  const y = (level) => BOX.bottom - 8 - (level / most) * (BOX.bottom - BOX.top - 8);
  const point = (at, level = curve.levels[at]) => `${x(trials[at]).toFixed(1)} ${y(level).toFixed(1)}`;
  const line = (name, d, stroke, width) =>
    shape(svg, "path", { class: name, d, stroke, fill: "none", "stroke-width": width, "stroke-linecap": "round" });
  const text = (words, attributes) => shape(svg, "text", { "text-anchor": "middle", ...attributes }, words);

  for (const [low, high] of curve.intervals) {
    const place = { x: x(low) - 1, y: BOX.top, width: x(high) - x(low) + 2, height: BOX.bottom - BOX.top };
    shape(svg, "rect", { class: "interval", ...place, fill: "#E69F00", opacity: 0.25 });
  }
  line("axes", `M${BOX.left} ${BOX.top}V${BOX.bottom}H${BOX.right}`, "#222", 1);
  for (const tick of ticks(first, first + span)) text(short(tick), { x: x(tick), y: BOX.bottom + 18 });
  for (const tick of ticks(curve.low, curve.low + most * curve.step)) {
    text(short(tick), { x: BOX.left - 6, y: y((tick - curve.low) / curve.step) + 4, "text-anchor": "end" });
  }
  text("Trial", { x: (BOX.left + BOX.right) / 2, y: BOX.bottom + 42 });
  text(`${curve.scale === "raw" ? "Raw" : "Normalized"} score`, { transform: "translate(14 146) rotate(-90)" });

  const removed = new Set([...curve.outliers, ...curve.unused]);
  const kept = [...trials.keys()].filter((at) => !removed.has(at));
  const marks = (indices, mark) => indices.map((at) => `M${point(at)}${mark}`).join("");
  line("scores", marks(kept, "h0"), "#666", 3);
  line("unused", marks(curve.unused, "h0"), "#ccc", 3);
  line("outliers", marks(curve.outliers, "m-3-3l6 6m0-6l-6 6"), "#000", 1.2);
  let start = 0;
  const starts = pieces.map((levels, index) => {
    const joined = (at) => at > 0 && trials[kept[start + at]] - trials[kept[start + at - 1]] <= curve.longGap;
    const points = levels.map((level, at) => (joined(at) ? "L" : "M") + point(kept[start + at], level));
    line("piece", points.join(""), COLOURS[index % COLOURS.length], 2.5);
    start += levels.length;
    return trials[kept[start - levels.length]];
  });

  const changes = curve.intervals.map(
    ([low, high], at) => `trial ${short(starts[at + 1])} (95% interval ${short(low)} to ${short(high)}, shaded)`,
  );
  figure.appendChild(document.createElement("figcaption")).textContent = [
    `Participant ${id}, task ${task}${curve.group === null ? "" : `, group ${curve.group}`}.`,
    ["Not fitted.", "One piece."][pieces.length] ?? `${pieces.length} pieces; new ones start at ${changes.join(", ")}.`,
    curve.p === null ? "" : `Against one smooth piece, p = ${curve.p.toPrecision(2)}.`,
    curve.outliers.length ? `Crosses mark outliers that were removed (${curve.outliers.length}).` : "",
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
