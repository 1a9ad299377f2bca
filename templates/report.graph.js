// The graph. It fits its frame with nothing to scroll, until it is zoomed.
const graph = $("#graph"), drawing = $("#graph svg"), natural = drawing.viewBox.baseVal;
const TALLEST = 1600;
let magnified = 1;

function zoomGraph(factor) {
  const fit = Math.min(1, graph.offsetWidth / natural.width, TALLEST / natural.height);
  const before = drawing.getBoundingClientRect();
  const middle = [
    (graph.scrollLeft + Math.min(graph.clientWidth, before.width) / 2) / before.width,
    (graph.scrollTop + graph.clientHeight / 2) / before.height,
  ];
  magnified = Math.max(1, Math.min(magnified * factor, 2 / fit));
  const [width, height] = [natural.width, natural.height].map((length) => Math.floor(length * fit * magnified));
  Object.assign(drawing.style, { width: `${width}px`, height: `${height}px` });
  graph.style.maxHeight = `${Math.max(Math.ceil(natural.height * fit), innerHeight * 0.7)}px`;
  graph.scrollTo(middle[0] * width - graph.clientWidth / 2, middle[1] * height - graph.clientHeight / 2);
}

zoomWith("graph", zoomGraph);
graph.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;  // which is also how a touchpad reports a pinch
  event.preventDefault();
  zoomGraph(event.deltaY < 0 ? 1.1 : 1 / 1.1);
});
addEventListener("resize", () => zoomGraph(1));
for (const node of document.querySelectorAll("[data-task]")) {
  node.onclick = () => { view.task = view.task === node.dataset.task ? null : node.dataset.task; filter(); };
  node.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    node.onclick();
  };
}
zoomGraph(0);
