// Steps through `frames`, and charts `chances`: for each frame, each seat's chance to win,
// or null if it is not known.
const colours = ["#f2c14e", "#8fd3ff", "#ff9d9d", "#ffffff"];
const chart = byId("chart");
let current = 0;

const x = number => 60 + 410 * number / Math.max(frames.length - 1, 1);
const y = share => 140 - 130 * share;

function shape(tag, attributes, text = "") {
  const node = document.createElementNS(chart.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return chart.appendChild(node);
}

function drawChart() {
  for (const share of [0, 0.5, 1]) {
    shape("line", { x1: 60, x2: 470, y1: y(share), y2: y(share) });
    shape("text", { x: 56, y: y(share) + 6, "text-anchor": "end" }, `${100 * share}%`);
  }
  frames.forEach((frame, n) => {
    if (frame.round_over) shape("line", { x1: x(n), x2: x(n), y1: 10, y2: 140 });
  });
  frames[0].scene.names.forEach((_, seat) => shape("polyline", {
    points: chances.flatMap((shares, n) => shares ? [`${x(n)},${y(shares[seat])}`] : []).join(" "),
    fill: "none", stroke: colours[seat], "stroke-width": 1.5,
  }));
  shape("line", { id: "cursor", y1: 4, y2: 146 });
  chart.onclick = event => {
    const box = chart.getBoundingClientRect();
    const along = ((event.clientX - box.left) * 480 / box.width - 60) / 410;
    show(Math.round(along * (frames.length - 1)));
  };
}

function showChances(scene) {
  for (const end of ["x1", "x2"]) byId("cursor").setAttribute(end, x(current));
  byId("legend").replaceChildren(...scene.names.map((name, seat) => {
    const chance = chances[current] ? percent(chances[current][seat]) : "(known after the deal)";
    const entry = element("span", "", element("bdi", "", name), ` ${chance}`);
    entry.style.color = colours[seat];
    return entry;
  }));
}

function show(number) {
  current = Math.max(0, Math.min(number, frames.length - 1));
  const { scene, news, options, mover, played } = frames[current];
  byId("heading").textContent = scene.heading;
  byId("caption").textContent = scene.caption;
  byId("news").textContent = news;
  byId("counter").textContent = `${current + 1} / ${frames.length}`;
  byId("slider").value = current;
  byId("seats").replaceChildren(drawTable(scene, 0, {}, [{ seat: mover, actions: [played] }]));
  byId("scores").replaceChildren(drawScores(scene));
  if (byId("ratings")) {
    byId("ratings").hidden = !options.length;
    if (options.length) byId("options").replaceChildren(drawOptions(options, played));
  }
  if (chart) showChances(scene);
}

function showStepInAddress() {
  const [, step = 1] = location.hash.match(/^#step=(\d+)$/) ?? [];
  show(step - 1);
}

const last = frames.length - 1;
const keys = {
  ArrowLeft: () => current - 1,
  ArrowRight: () => current + 1,
  PageUp: () => frames.findLastIndex((frame, n) => frame.round_over && n < current),
  PageDown: () => frames.findIndex((frame, n) => (frame.round_over && n > current) || n === last),
  Home: () => 0,
  End: () => last,
};
document.addEventListener("keydown", event => {
  if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(keys[event.key]());
});
byId("back").onclick = () => show(current - 1);
byId("forward").onclick = () => show(current + 1);
byId("slider").max = last;
byId("slider").oninput = event => show(Number(event.target.value));
// Browsers limit how often an address may change, so it waits until a key or the slider is let go.
for (const type of ["keyup", "click", "change"]) {
  document.addEventListener(type, () => history.replaceState(null, "", `#step=${current + 1}`));
}
window.addEventListener("hashchange", showStepInAddress);
if (chart) drawChart();
showStepInAddress();
