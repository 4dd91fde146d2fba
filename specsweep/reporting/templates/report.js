const FIRST_ROWS = 500;
const MOST_ROWS_AS_SVG = 10000; // past this a canvas is much quicker
const PRINTED_PIXELS = 680; // A4 less its margins

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const report = await unpack(document.getElementById("data").textContent);
const selectors = document.getElementById("selectors");
const allDesigns = Object.keys(report.designs);
const embedded = {};

function filters() {
  return [...new FormData(selectors)].filter(([, value]) => value);
}

function chosenDesigns() {
  const wanted = filters();
  const matches = (id) => wanted.every(([key, value]) => report.designs[id][key] === value);
  return new Set(allDesigns.filter(matches));
}

function download(name, rows) {
  const quoted = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = rows.map((row) => row.map((cell) => quoted(cell ?? "")).join(",") + "\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
}

function fillTable(name, chosen, limit = FIRST_ROWS) {
  const { rows, designs, saved } = report.tables[name];
  const section = document.getElementById(`table-${name}`);
  const isChosen = (_, index) => !designs || chosen.has(designs[index]);
  const kept = rows.filter(isChosen);
  const body = document.createElement("tbody");
  for (const row of kept.slice(0, limit)) {
    const line = body.appendChild(document.createElement("tr"));
    for (const text of row) line.insertCell().textContent = text;
  }
  section.querySelector("tbody").replaceWith(body);
  const more = section.querySelector(".more");
  more.hidden = kept.length <= limit;
  more.textContent = `These are ${limit} of ${kept.length.toLocaleString("en")} rows. Show all`;
  more.onclick = () => fillTable(name, chosen, Infinity);
  section.querySelector(".download").onclick = () =>
    download(name, [saved[0], ...saved.slice(1).filter(isChosen)]);
  const table = section.querySelector("table");
  table.style.setProperty("--to-fit", Math.min(1, PRINTED_PIXELS / table.scrollWidth));
}

function sayWhatIsNotFiltered(spec, isByDesign) {
  const title = typeof spec.title === "string" ? { text: spec.title } : spec.title ?? { text: "" };
  const named = filters().map(([key, value]) => `${key}=${value}`).join(", ");
  const lines = isByDesign
    ? [`Filtered to ${named}.`, "The lines of text above, and any figure in them, are not filtered."]
    : ["The filters do not change this chart."];
  spec.title = { ...title, subtitle: [title.subtitle ?? [], lines].flat() };
}

async function drawChart(name, chosen) {
  const spec = structuredClone(report.charts[name]);
  let count = 0;
  let isByDesign = false;
  for (const [key, rows] of Object.entries(spec.datasets ?? {})) {
    isByDesign ||= rows.some((row) => row.design_id);
    spec.datasets[key] = rows.filter((row) => !row.design_id || chosen.has(row.design_id));
    count += spec.datasets[key].length;
  }
  if (filters().length) sayWhatIsNotFiltered(spec, isByDesign);
  const figure = document.getElementById(`chart-${name}`);
  embedded[name]?.finalize();
  if (spec.datasets && !count) {
    figure.textContent = `The ${name} chart holds none of the chosen designs.`;
    return;
  }
  const holder = document.createElement("div");
  embedded[name] = await vegaEmbed(holder, spec, {
    renderer: count > MOST_ROWS_AS_SVG ? "canvas" : "svg",
    actions: { export: true, source: false, compiled: false, editor: false },
    downloadFileName: name,
  });
  figure.replaceChildren(holder);
  const { width, height } = holder.querySelector(".marks").getBoundingClientRect();
  figure.classList.toggle("several-pages", height > 2.5 * width); // one would be too small to read
}

// Charts change the page's height as they are drawn, so the reader's place is kept by the part
// that is in view, and is found again after each chart.
let place = null;

function partInView() {
  const parts = [...document.querySelectorAll("header, figure, section")];
  const part = parts.find((each) => each.getBoundingClientRect().bottom > selectors.offsetHeight);
  return part ? { id: part.id, top: part.getBoundingClientRect().top } : null;
}

function linkedPart() {
  const part = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  return part ? { id: part.id, top: selectors.offsetHeight + 8 } : null;
}

function returnToPlace() {
  const part = place && document.getElementById(place.id);
  if (part) scrollBy(0, part.getBoundingClientRect().top - place.top);
}

let latest = 0;

async function refresh() {
  const turn = ++latest;
  const chosen = chosenDesigns();
  document.body.ariaBusy = "true";
  document.body.classList.toggle("filtered", filters().length > 0);
  document.getElementById("chosen").value = `${chosen.size} of ${allDesigns.length} designs`;
  for (const name in report.tables) fillTable(name, chosen);
  returnToPlace();
  for (const name in report.charts) {
    await new Promise((resume) => setTimeout(resume)); // keeps the page responsive
    if (turn !== latest) return;
    await drawChart(name, chosen);
    returnToPlace();
  }
  if (turn === latest) document.body.ariaBusy = "false";
}

for (const [key, value] of new URLSearchParams(location.search)) {
  const selector = selectors.elements.namedItem(key);
  if (report.axes[key]?.includes(value)) selector.value = value;
}
history.scrollRestoration = "manual";
place = history.state ?? linkedPart();
for (const kind of ["wheel", "touchmove", "keydown", "pointerdown"]) {
  addEventListener(kind, () => (place = null), { passive: true });
}
addEventListener("scrollend", () => {
  if (document.body.ariaBusy === "false") history.replaceState(partInView(), "");
});
addEventListener("hashchange", () => {
  place = linkedPart();
  returnToPlace();
});
selectors.addEventListener("change", () => {
  const address = new URL(location);
  address.search = new URLSearchParams(filters());
  place = partInView();
  history.replaceState(place, "", address);
  refresh();
});
await refresh();
