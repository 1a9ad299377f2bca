// The timeline: under each task's name, a row for each unit that ran beside another.
const canvas = $("canvas"), AXIS = 24, MARGIN = 10, LETTER = 6.7, WHOLE = [0, Math.max(data.seconds, 0.001)];
const timed = units.filter((unit) => unit.start !== null).sort((a, b) => a.start - b.start);
const bandOf = new Map();
for (const unit of timed) {
  if (!bandOf.has(unit.task)) bandOf.set(unit.task, { task: unit.task, rows: [], units: [] });
  const { rows, units } = bandOf.get(unit.task);
  unit.end ??= data.seconds;
  unit.row = rows.findIndex((row) => row.at(-1).end <= unit.start);
  if (unit.row < 0) unit.row = rows.push([]) - 1;
  rows[unit.row].push(unit);
  units.push(unit);
}
const bands = [...bandOf.values()];
let span = WHOLE, dragged = null, picked = null;
const scale = () => (canvas.clientWidth - 2 * MARGIN) / (span[1] - span[0]);
const xOf = (time) => MARGIN + (time - span[0]) * scale();
const timeAt = (x) => span[0] + (x - MARGIN) / scale();

// Returns the height of the whole. Names take as many lines as they need, unless a canvas cannot be that high.
function placeBands() {
  const line = Math.min(15, 3000 / bands.length), letters = Math.floor((canvas.clientWidth - 2 * MARGIN) / LETTER);
  let height = AXIS;
  for (const band of bands) {
    band.lines = line < 11 ? [] : band.task.match(new RegExp(`.{1,${Math.max(letters, 1)}}`, "gsu"));
    band.nameTop = height;
    band.top = height + band.lines.length * line;
    band.rowHeight = Math.min(line, (line * 8) / band.rows.length);
    height = band.top + band.rows.length * band.rowHeight + line * 0.4;
  }
  return height;
}

function drawTimeline(selection) {
  const width = canvas.clientWidth, height = placeBands(), ratio = Math.min(devicePixelRatio, 2);
  const style = getComputedStyle(canvas), colour = (name) => style.getPropertyValue(`--${name}`);
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  const pen = canvas.getContext("2d"), perSecond = scale(), matches = new Set(view.matches);
  pen.scale(ratio, ratio);
  Object.assign(pen, { font: `11px ${colour("mono")}`, textBaseline: "middle", strokeStyle: colour("ink"), lineWidth: 2 });
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
  const step = steps.find((step) => step * perSecond >= 90) ?? Math.ceil(90 / perSecond / 3600) * 3600;
  for (let tick = Math.ceil(span[0] / step); tick * step <= span[1]; tick++) {
    pen.fillStyle = colour("rule");
    pen.fillRect(xOf(tick * step), 6, 1, height);
    pen.fillStyle = colour("faint");
    pen.fillText(tick ? duration(tick * step) : "0", xOf(tick * step) + 4, 12);
  }
  const colours = { ran: colour("good"), failed: colour("bad"), running: colour("busy") }, odd = colour("odd");
  const bar = (unit, band, least) => {
    const from = Math.max(unit.start - span[0], 0) * perSecond;
    const length = (Math.min(unit.end, span[1]) - span[0]) * perSecond - from;
    return [MARGIN + from, band.top + unit.row * band.rowHeight, Math.max(length - (length > 3), least), band.rowHeight * 0.9];
  };
  const visible = (unit) => unit.end >= span[0] && unit.start <= span[1];
  for (const band of bands) {
    pen.fillStyle = colour("rule");
    if (band.lines.length) pen.fillRect(0, band.nameTop - 3, width, 1);
    pen.fillStyle = colour("ink");
    band.lines.forEach((line, number) => pen.fillText(line, MARGIN, band.nameTop + number * 15 + 7));
    // Failures are drawn last and wider, so that one among thousands shows.
    for (const troubled of [false, true]) {
      for (const unit of band.units) {
        if ((unit.state !== "ran") !== troubled || !visible(unit)) continue;
        pen.globalAlpha = matches.has(unit) ? 1 : (unit.end - unit.start) * perSecond < 1 ? 0.02 : 0.15;
        pen.fillStyle = colours[unit.state] ?? odd;
        pen.fillRect(...bar(unit, band, troubled ? 3 : 1));
      }
    }
    pen.globalAlpha = 1;
  }
  if (picked && visible(picked)) pen.strokeRect(...bar(picked, bandOf.get(picked.task), 3));
  if (selection) {
    Object.assign(pen, { globalAlpha: 0.2, fillStyle: colour("busy") });
    pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
  }
}

// The unit nearest to a pointer. A finger need not be exact.
function unitAt({ offsetX, offsetY, pointerType }) {
  const band = bands.findLast((band) => band.nameTop <= offsetY), reach = pointerType === "mouse" ? 4 : 24;
  if (!band) return null;
  const time = timeAt(offsetX), perSecond = scale();
  let nearest = null, least = reach;
  for (const unit of band.units) {
    const down = Math.abs(offsetY - band.top - (unit.row + 0.5) * band.rowHeight) - band.rowHeight / 2;
    const away = Math.hypot(Math.max(unit.start - time, time - unit.end, 0) * perSecond, Math.max(down, 0));
    const distance = away - (unit.error ? 2 : 0);
    if (distance < least) [nearest, least] = [unit, distance];
  }
  return nearest;
}

function pick(unit) {
  if (!unit || unit === picked) return;
  picked = unit;
  const facts = [unit.id, unit.item, unit.state, duration(unit.seconds), memory(unit.peak_memory_mb)];
  $("#picked").textContent = [...facts, unit.error?.split("\n")[0] ?? unit.reason].filter(Boolean).join(" · ");
  drawTimeline();
}

function show(middle, length) {
  length = Math.min(Math.max(length, 0.001), WHOLE[1]);
  const from = Math.min(Math.max(middle - length / 2, 0), WHOLE[1] - length);
  span = [from, from + length];
  drawTimeline();
}

function zoomTimeline(factor) {
  show(picked ? (picked.start + picked.end) / 2 : (span[0] + span[1]) / 2, (span[1] - span[0]) / factor);
}

// Left and right go through a task's units, and up and down to the nearest one of another task.
function step(sideways, down) {
  const band = bandOf.get(picked?.task);
  if (!band) pick(timed[0]);
  else if (sideways) pick(band.units[band.units.indexOf(picked) + sideways]);
  else {
    const others = bands[bands.indexOf(band) + down]?.units;
    pick(others?.find((unit) => unit.end >= picked.start) ?? others?.at(-1));
  }
  if (picked.end < span[0] || picked.start > span[1]) show(picked.start, span[1] - span[0]);
  $("#timeline").scrollTop = bandOf.get(picked.task).top - $("#timeline").clientHeight / 2;
}

const KEYS = new Map(Object.entries({
  ArrowLeft: () => step(-1, 0), ArrowRight: () => step(1, 0), ArrowUp: () => step(0, -1), ArrowDown: () => step(0, 1),
  "+": () => zoomTimeline(2), "=": () => zoomTimeline(2), "-": () => zoomTimeline(0.5), 0: () => zoomTimeline(0),
  Enter: () => picked && reveal(picked),
}));
canvas.onkeydown = (event) => {
  if (!KEYS.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS.get(event.key)();
};
canvas.onpointerdown = (event) => { dragged = event.offsetX; canvas.setPointerCapture(event.pointerId); };
canvas.onpointercancel = () => { dragged = null; drawTimeline(); };
canvas.onpointermove = (event) => (dragged === null ? pick(unitAt(event)) : drawTimeline([dragged, event.offsetX]));
canvas.onpointerup = (event) => {
  if (dragged === null) return;
  const [from, to] = [dragged, event.offsetX].sort((a, b) => a - b);
  dragged = null;
  if (to - from > 8) return show(timeAt((from + to) / 2), timeAt(to) - timeAt(from));
  pick(unitAt(event));
  drawTimeline();
};
canvas.ondblclick = () => zoomTimeline(0);
zoomWith("timeline", zoomTimeline);
addEventListener("resize", () => drawTimeline());
matchMedia("(prefers-color-scheme: dark)").onchange = () => drawTimeline();
$("#timeline-section").hidden = !timed.length;
