const FIRST_ROWS = 500;
const MOST_ROWS_AS_SVG = 10000; // past this a canvas is much quicker

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const report = await unpack(document.getElementById("data").textContent);
const selectors = document.getElementById("selectors");
const embedded = {};

function chosenDesigns() {
  const wanted = [...new FormData(selectors)].filter(([, value]) => value);
  const matches = (id) => wanted.every(([key, value]) => report.designs[id][key] === value);
  return new Set(Object.keys(report.designs).filter(matches));
}

function fillTable(name, chosen, limit = FIRST_ROWS) {
  const { rows, designs } = report.tables[name];
  const section = document.getElementById(`table-${name}`);
  const kept = rows.filter((_, index) => !designs || chosen.has(designs[index]));
  const body = document.createElement("tbody");
  for (const row of kept.slice(0, limit)) {
    const line = body.appendChild(document.createElement("tr"));
    for (const text of row) line.insertCell().textContent = text;
  }
  section.querySelector("tbody").replaceWith(body);
  const more = section.querySelector("button");
  more.hidden = kept.length <= limit;
  more.textContent = `Show all ${kept.length.toLocaleString("en")} rows`;
  more.onclick = () => fillTable(name, chosen, Infinity);
}

async function drawChart(name, chosen) {
  const spec = structuredClone(report.charts[name]);
  let count = 0;
  for (const [key, rows] of Object.entries(spec.datasets ?? {})) {
    spec.datasets[key] = rows.filter((row) => !row.design_id || chosen.has(row.design_id));
    count += spec.datasets[key].length;
  }
  const figure = document.getElementById(`chart-${name}`);
  embedded[name]?.finalize();
  if (spec.datasets && !count) {
    figure.textContent = `The ${name} chart holds none of the chosen designs.`;
    return;
  }
  const holder = document.createElement("div");
  figure.replaceChildren(holder);
  embedded[name] = await vegaEmbed(holder, spec, {
    renderer: count > MOST_ROWS_AS_SVG ? "canvas" : "svg",
    actions: { export: true, source: false, compiled: false, editor: false },
    downloadFileName: name,
  });
}

let latest = 0;

async function refresh() {
  const turn = ++latest;
  const chosen = chosenDesigns();
  document.body.ariaBusy = "true";
  document.getElementById("chosen").value =
    `${chosen.size} of ${Object.keys(report.designs).length} designs`;
  for (const name in report.tables) fillTable(name, chosen);
  for (const name in report.charts) {
    await new Promise((resume) => setTimeout(resume)); // keeps the page responsive
    if (turn !== latest) return;
    await drawChart(name, chosen);
  }
  if (turn === latest) document.body.ariaBusy = "false";
}

selectors.addEventListener("change", refresh);
await refresh();
