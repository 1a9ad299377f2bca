// The table and its filters. Only one page of rows exists at a time. No control is ever replaced or disabled, since
// the focus would be lost with it.
const PAGE = 100, LOGS_OPEN = 5, MOST_CHOICES = 50, MOST_MENUS = 8;
const compare = new Intl.Collator("en", { numeric: true }).compare;
const columns = new Map();  // each with its first values
for (const unit of units) {
  for (const [name, cell] of unit.cells) {
    if (!columns.has(name)) columns.set(name, new Set());
    if (columns.get(name).size <= MOST_CHOICES) columns.get(name).add(cell);
  }
}

// A word is looked for anywhere, unless it is COLUMN=VALUE, where `*` stands for any text.
function testFor(word) {
  const [, name, value] = word.match(/^([^=]+)=(.*)$/) ?? [];
  const column = [...columns.keys()].find((each) => each.toLowerCase() === name);
  if (!column) return (unit) => unit.text.includes(word);
  const pattern = new RegExp(`^${value.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, "is");
  return (unit) => unit.cells.has(column) && pattern.test(unit.cells.get(column));
}

function filter() {
  const tests = $("#search").value.toLowerCase().split(/\s+/).map(testFor);
  for (const [name, cell] of view.cells) tests.push((unit) => unit.cells.get(name) === cell);
  const found = units.filter((unit) => (view.task === null || unit.task === view.task) && tests.every((test) => test(unit)));
  const key = view.sort;
  view.matches = found.filter((unit) => !view.state || unit.state === view.state).sort(({ [key]: a }, { [key]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return view.direction * (typeof a === "string" ? compare(a, b) : a - b);
  });
  view.page = 0;
  showChips(found);
  showRows();
  drawTimeline();
}

const taskChip = element("button", { onclick: () => { view.task = null; $("#search").focus(); filter(); } });
const stateChips = STATES.filter((state) => units.some((unit) => unit.state === state)).map((state) => {
  const chip = element("button", { onclick: () => { view.state = view.state === state ? null : state; filter(); } });
  chip.dataset.state = state;
  return chip;
});
$("#chips").append(taskChip, ...stateChips);

function showChips(found) {
  Object.assign(taskChip, { hidden: view.task === null, textContent: `${view.task} ×`, ariaPressed: true });
  for (const chip of stateChips) {
    const state = chip.dataset.state;
    chip.textContent = `${count(found.filter((unit) => unit.state === state).length)} ${state}`;
    chip.ariaPressed = view.state === state;
  }
  for (const node of document.querySelectorAll("[data-task]")) node.ariaPressed = node.dataset.task === view.task;
}

const menus = [...columns].filter(([, cells]) => cells.size > 1 && cells.size <= MOST_CHOICES);
for (const [name, values] of menus.sort(([, a], [, b]) => a.size - b.size).slice(0, MOST_MENUS)) {
  const cells = [...values].sort(compare);
  const options = ["all", ...cells].map((cell) => element("option", {}, `${name}: ${cell || "(empty)"}`));
  const menu = element("select", { ariaLabel: name }, ...options);
  menu.onchange = () => {
    if (menu.selectedIndex) view.cells.set(name, cells[menu.selectedIndex - 1]); else view.cells.delete(name);
    filter();
  };
  $("#columns").append(menu);
}

function detailsOf(unit) {
  const parts = [], text = tasks.get(unit.task)?.command;
  if (unit.error) {
    parts.push(element("p", { className: "error" }, unit.error));
    parts.push(element("pre", { className: "log" }, unit.log || "It printed nothing."));
  }
  if (text && unit.words) {
    parts.push(element("pre", { className: "command" }, text.map((piece, n) => piece + (unit.words[n] ?? "")).join("")));
  }
  const facts = [
    unit.start === null && unit.seconds !== null && "its figures are from an earlier run",
    unit.stale && "it is not complete, so its command and columns are those that it would take now",
    unit.host && `on ${unit.host}`,
    unit.attempts > 1 && `${unit.attempts} attempts`,
    unit.cpu_seconds !== null && `${duration(unit.cpu_seconds)} of CPU`,
    ...[...unit.cells].map(([name, cell]) => `${name}=${cell}`),
  ].filter(Boolean);
  if (facts.length || !parts.length) parts.push(element("p", { className: "facts" }, facts.join(" · ") || "No more is known."));
  return parts;
}

function rowsOf(unit) {
  const more = element("td", { colSpan: 7 }), below = element("tr", { className: "more" }, more);
  const name = element("button", { onclick: () => open(!unit.open) }, unit.id);
  const open = (wanted) => {
    unit.open = name.ariaExpanded = wanted;
    below.hidden = !wanted;
    more.replaceChildren(...(wanted ? detailsOf(unit) : []));
    scrollLogs(more);
  };
  const badge = element("span", { className: "badge" }, unit.state);
  badge.dataset.state = unit.state;
  const why = [unit.error?.split("\n")[0].slice(0, 80) ?? unit.reason, unit.attempts > 1 && `${unit.attempts} attempts`];
  const figures = [duration(unit.start), duration(unit.seconds), memory(unit.peak_memory_mb)];
  const cells = [name, unit.item ?? "", badge, why.filter(Boolean).join("; "), ...figures];
  open(unit.open ?? false);
  const className = unit.start === null ? "earlier" : "";
  return [element("tr", { className }, ...cells.map((cell) => element("td", {}, ...(cell ? [cell] : [])))), below];
}

function scrollLogs(within) {
  for (const log of within.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
}

function showRows() {
  const first = view.page * PAGE, total = view.matches.length, last = Math.min(first + PAGE, total);
  const shown = view.matches.slice(first, last);
  for (const unit of shown.filter((unit) => unit.error).slice(0, LOGS_OPEN)) unit.open ??= true;
  $("#rows").replaceChildren(...shown.flatMap(rowsOf));
  scrollLogs($("#rows"));
  $("#shown").textContent = total ? `${count(first + 1)} to ${count(last)} of ${count(total)}` : "No unit matches.";
  $("#previous").ariaDisabled = !view.page;
  $("#next").ariaDisabled = last === total;
}

function turn(pages) {
  view.page = Math.max(0, Math.min(view.page + pages, Math.ceil(view.matches.length / PAGE) - 1));
  showRows();
}

// Go to a unit's row, dropping the filters if they hide it.
function reveal(unit) {
  if (!view.matches.includes(unit)) {
    Object.assign(view, { task: null, state: null, cells: new Map() });
    $("#search").value = "";
    for (const menu of $("#columns").children) menu.selectedIndex = 0;
    filter();
  }
  const index = view.matches.indexOf(unit);
  unit.open = true;
  turn(Math.floor(index / PAGE) - view.page);
  $("#rows").children[2 * (index % PAGE)].querySelector("button").focus();
}

for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const key = button.dataset.sort, largestFirst = ["seconds", "peak_memory_mb"].includes(key);
    Object.assign(view, { sort: key, direction: view.sort === key ? -view.direction : largestFirst ? -1 : 1 });
    $("[aria-sort]")?.removeAttribute("aria-sort");
    button.parentNode.ariaSort = view.direction > 0 ? "ascending" : "descending";
    filter();
  };
}
$("#search").oninput = filter;
$("#previous").onclick = () => turn(-1);
$("#next").onclick = () => turn(1);
filter();
