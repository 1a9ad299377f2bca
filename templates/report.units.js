// The report's data, and what its parts share. Users' text is only ever set as text.
"use strict";
const STATES = [
  "failed", "dropped", "interrupted", "running", "held back", "ran", "restored", "not run", "waiting", "skipped", "left out",
];
const $ = (selector) => document.querySelector(selector);
const count = (number) => number.toLocaleString("en");
const data = JSON.parse($("#data").textContent);
const tasks = new Map(Object.entries(data.tasks));
const units = data.units.map((row) => {
  const unit = Object.fromEntries(data.columns.map((column, index) => [column, row[index]]));
  unit.id = unit.task + (!unit.slot ? "" : data.loops.includes(unit.task) ? `#${unit.slot}` : `[${unit.slot}]`);
  if (unit.item === unit.slot) unit.item = null;
  if (unit.reason === "never ran") unit.reason += " before";
  unit.rank = STATES.indexOf(unit.state);
  const names = tasks.get(unit.task)?.columns;
  unit.cells = new Map(unit.cells?.map((cell, index) => [names[index], cell]).filter(([, cell]) => cell !== null));
  unit.text = [unit.id, unit.item, unit.state, unit.reason, unit.error, unit.log, unit.host, ...unit.cells.values()]
    .join("\n").toLowerCase();
  return unit;
});
const view = { task: null, state: null, cells: new Map(), sort: "rank", direction: 1, page: 0, matches: units };

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function duration(seconds) {
  if (seconds === null) return "";
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds && seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 60) return `${+seconds.toFixed(2)} s`;
  const whole = Math.round(seconds), minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes} min ${whole % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

function memory(megabytes) {
  if (megabytes === null) return "";
  return megabytes < 1000 ? `${megabytes.toFixed(0)} MB` : `${(megabytes / 1024).toFixed(1)} GB`;
}

// `zoom` is given a factor, or 0 for the whole.
function zoomWith(name, zoom) {
  for (const button of $(`#${name}-zoom`).children) button.onclick = () => zoom(+button.dataset.zoom);
}

$("#began").textContent = new Date(data.began * 1000).toLocaleString();
