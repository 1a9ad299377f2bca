// The report's table and timeline. Users' text is only ever set as text, and only one page of rows exists at a time.
"use strict";
const PAGE = 100, LOGS_OPEN = 5;
const STATES = ["failed", "dropped", "interrupted", "running", "ran", "not run", "skipped", "left out"];
const $ = (selector) => document.querySelector(selector);
const count = (number) => number.toLocaleString("en");
const data = JSON.parse($("#data").textContent);
const units = data.units.map((row) => {
  const unit = Object.fromEntries(data.columns.map((column, index) => [column, row[index]]));
  unit.id = unit.task + (!unit.slot ? "" : data.loops.includes(unit.task) ? `#${unit.slot}` : `[${unit.slot}]`);
  if (unit.item === unit.slot) unit.item = null;
  if (unit.reason === "never ran") unit.reason += " before";
  unit.rank = STATES.indexOf(unit.state);
  unit.text = [unit.id, unit.item, unit.state, unit.reason, unit.error, unit.log].join("\n").toLowerCase();
  return unit;
});
const view = { task: null, state: null, sort: "rank", direction: 1, page: 0, matches: units };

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

// The table.

function filter() {
  const words = $("#search").value.toLowerCase().split(/\s+/);
  const found = units.filter(
    (unit) => (view.task === null || unit.task === view.task) && words.every((word) => unit.text.includes(word)),
  );
  const key = view.sort, compare = new Intl.Collator("en", { numeric: true }).compare;
  view.matches = found.filter((unit) => !view.state || unit.state === view.state).sort(({ [key]: a }, { [key]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return view.direction * (typeof a === "string" ? compare(a, b) : a - b);
  });
  view.page = 0;
  showChips(found);
  showRows();
  drawTimeline();
}

function showChips(found) {
  const chip = (text, state, pressed, change) => {
    const button = element("button", { onclick: () => { Object.assign(view, change); filter(); } }, text);
    button.dataset.state = state;
    button.setAttribute("aria-pressed", pressed);
    return button;
  };
  const chips = view.task === null ? [] : [chip(`${view.task} ×`, "", true, { task: null })];
  for (const state of STATES) {
    const number = found.filter((unit) => unit.state === state).length, on = view.state === state;
    if (number || on) chips.push(chip(`${count(number)} ${state}`, state, on, { state: on ? null : state }));
  }
  $("#chips").replaceChildren(...chips);
  for (const node of document.querySelectorAll("[data-task]")) {
    node.setAttribute("aria-pressed", node.dataset.task === view.task);
  }
}

function showRows() {
  const first = view.page * PAGE, total = view.matches.length, rows = [];
  let failures = 0;
  for (const unit of view.matches.slice(first, first + PAGE)) {
    const badge = element("span", { className: "badge" }, unit.state);
    badge.dataset.state = unit.state;
    const cells = [unit.id, unit.item ?? "", badge, unit.reason ?? "", duration(unit.start), duration(unit.seconds)];
    rows.push(element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
    if (unit.error) {
      const text = unit.log || "It printed nothing.";
      const log = element("pre", {}, text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, ""));
      const details = element("details", { open: failures++ < LOGS_OPEN }, element("summary", {}, unit.error), log);
      details.ontoggle = () => { log.scrollTop = log.scrollHeight; };
      rows.push(element("tr", {}, element("td", { colSpan: cells.length }, details)));
    }
  }
  $("#rows").replaceChildren(...rows);
  const last = Math.min(first + PAGE, total);
  $("#shown").textContent = total ? `${count(first + 1)} to ${count(last)} of ${count(total)}` : "No unit matches.";
  $("#previous").disabled = !view.page;
  $("#next").disabled = last === total;
}

// The timeline: a band for each task, with a row for each unit that ran beside another.

const canvas = $("canvas"), AXIS = 24, WHOLE = [0, Math.max(data.seconds, 0.001)];
const timed = units.filter((unit) => unit.start !== null).sort((a, b) => a.start - b.start);
const bands = new Map();
for (const unit of timed) {
  if (!bands.has(unit.task)) bands.set(unit.task, { rows: [] });
  const rows = bands.get(unit.task).rows;
  unit.end ??= data.seconds;
  const row = rows.find((row) => row.at(-1).end <= unit.start);
  if (row) row.push(unit); else rows.push([unit]);
}
// A canvas cannot be much higher than this.
const bandHeight = Math.min(22, 8000 / bands.size);
let height = AXIS, span = WHOLE, dragged = null;
for (const band of bands.values()) {
  band.top = height;
  band.rowHeight = Math.min(bandHeight * 0.75, (bandHeight * 6) / band.rows.length);
  height += band.rows.length * band.rowHeight + bandHeight * 0.35;
}
const margin = () => Math.min(170, canvas.clientWidth / 4);
const scale = () => (canvas.clientWidth - margin() - 14) / (span[1] - span[0]);
const xOf = (time) => margin() + (time - span[0]) * scale();
const timeAt = (x) => span[0] + (Math.max(x, margin()) - margin()) / scale();

function drawTimeline(selection) {
  const width = canvas.clientWidth, ratio = Math.min(devicePixelRatio, 2), style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d"), left = margin(), perSecond = scale(), matches = new Set(view.matches);
  pen.scale(ratio, ratio);
  pen.font = `11px ${colour("mono")}`;
  pen.textBaseline = "middle";
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
  const step = steps.find((step) => step * perSecond >= 90) ?? Math.ceil(90 / perSecond / 3600) * 3600;
  for (let tick = Math.ceil(span[0] / step); tick * step <= span[1]; tick++) {
    pen.fillStyle = colour("rule");
    pen.fillRect(xOf(tick * step), 6, 1, height);
    pen.fillStyle = colour("faint");
    pen.fillText(tick ? duration(tick * step) : "0", xOf(tick * step) + 4, 12);
  }
  const colours = { ran: colour("good"), failed: colour("bad"), running: colour("busy") }, odd = colour("odd");
  for (const [task, band] of bands) {
    const letters = Math.floor((left - 16) / 6.7);
    pen.fillStyle = colour("ink");
    if (bandHeight > 11) pen.fillText(task.length > letters ? `…${task.slice(1 - letters)}` : task, 10, band.top + 8);
    // Failures are drawn last and wider, so that one among thousands shows.
    for (const troubled of [false, true]) {
      band.rows.forEach((row, number) => {
        for (const unit of row) {
          if ((unit.state !== "ran") !== troubled || unit.end < span[0] || unit.start > span[1]) continue;
          const from = left + Math.max(unit.start - span[0], 0) * perSecond;
          const length = left + (Math.min(unit.end, span[1]) - span[0]) * perSecond - from;
          pen.globalAlpha = matches.has(unit) ? 1 : length < 1 ? 0.02 : 0.15;
          pen.fillStyle = colours[unit.state] ?? odd;
          const drawn = Math.max(length - (length > 3), troubled ? 3 : 1);
          pen.fillRect(from, band.top + number * band.rowHeight, drawn, band.rowHeight * 0.9);
        }
      });
    }
    pen.globalAlpha = 1;
  }
  if (selection) {
    Object.assign(pen, { globalAlpha: 0.2, fillStyle: colour("busy") });
    pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
  }
  $("#unzoom").hidden = span === WHOLE;
}

function unitAt({ offsetX, offsetY }) {
  const band = [...bands.values()].findLast((band) => band.top <= offsetY);
  const row = band?.rows[Math.floor((offsetY - band.top) / band.rowHeight)] ?? [];
  const time = timeAt(offsetX), slack = 3 / scale();
  const near = offsetX < margin() ? [] : row.filter((unit) => unit.start - slack <= time && time <= unit.end + slack);
  return near.find((unit) => unit.error) ?? near.find((unit) => unit.end >= time) ?? near[0];
}

function zoom(to) {
  span = to;
  drawTimeline();
}

canvas.onpointerdown = (event) => { dragged = event.offsetX; canvas.setPointerCapture(event.pointerId); };
canvas.onpointercancel = () => { dragged = null; drawTimeline(); };
canvas.onpointerleave = () => { $("#tip").hidden = true; };
canvas.onpointermove = (event) => {
  const unit = dragged === null && unitAt(event), tip = $("#tip");
  tip.hidden = !unit;
  if (dragged !== null) drawTimeline([dragged, event.offsetX]);
  if (!unit) return;
  const outcome = `${unit.state} ${duration(unit.seconds)}`;
  tip.textContent = [unit.id, unit.item, outcome, unit.error ?? unit.reason].filter(Boolean).join("\n");
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 360))}px`;
  tip.style.top = `${event.clientY + 14}px`;
};
canvas.onpointerup = (event) => {
  if (dragged === null) return;
  const [from, to] = [dragged, event.offsetX].sort((a, b) => a - b);
  dragged = null;
  zoom(to - from > 5 && timeAt(to) - timeAt(from) > 0.001 ? [timeAt(from), timeAt(to)] : span);
};
canvas.ondblclick = $("#unzoom").onclick = () => zoom(WHOLE);

for (const node of document.querySelectorAll("[data-task]")) {
  node.onclick = () => { view.task = view.task === node.dataset.task ? null : node.dataset.task; filter(); };
  node.onkeydown = (event) => { if (event.key === "Enter") node.onclick(); };
}
for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const key = button.dataset.sort;
    Object.assign(view, { sort: key, direction: view.sort === key ? -view.direction : key === "seconds" ? -1 : 1 });
    $("[aria-sort]")?.removeAttribute("aria-sort");
    button.parentNode.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    filter();
  };
}
$("#search").oninput = filter;
$("#previous").onclick = () => { view.page--; showRows(); };
$("#next").onclick = () => { view.page++; showRows(); };
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => drawTimeline();
$("#began").textContent = new Date(data.began * 1000).toLocaleString();
$("#timeline-section").hidden = !timed.length;
filter();
