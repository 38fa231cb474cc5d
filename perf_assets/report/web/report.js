// Names reach the page only as text or as chart data, never as markup.
const FIRST_CARDS = 9;
const MORE_CARDS = 30;
const data = JSON.parse(document.getElementById("data").textContent);

// Charts are drawn one at a time, so that the page answers in between.
const waiting = [];
const drawn = new WeakMap();
let drawing = false;

async function drawWaiting() {
  if (drawing) return;
  drawing = true;
  document.body.ariaBusy = "true";
  while (waiting.length) {
    await new Promise((resume) => setTimeout(resume));
    const [element, specification] = waiting.shift();
    if (!element.isConnected) continue;
    try {
      drawn.set(element, await vegaEmbed(element, specification, { actions: false, renderer: "svg" }));
    } catch (error) {
      element.textContent = `This chart could not be drawn: ${error.message}`;
    }
  }
  drawing = false;
  document.body.ariaBusy = "false";
}

function addLineage(details, sources) {
  const show = () => details.append(...sources.map((id) => document.getElementById(`source-${id}`).content.cloneNode(true)));
  details.addEventListener("toggle", show, { once: true });
}

function pointsOf(series) {
  let position = 0;
  return series.values.map((value, index) => {
    position += series.steps[index];
    const [revision, run, started] = data.suites[series.suite].runs[position];
    return { position, value, revision, run, started: started ?? "not recorded" };
  });
}

function chartOf(series, points) {
  const place = (point) => points[Math.min(point, points.length - 1)].position;
  const level = (value, first, next) => ({ value, position: place(first), end: place(Math.max(first, next - 1)) });
  const levels = series.shifts.map((shift, index) =>
    level(shift.after, shift.point, series.shifts[index + 1]?.point ?? points.length),
  );
  if (levels.length) levels.push(level(series.shifts[0].before, 0, series.shifts[0].point));
  // From the newest back, a size is written only where it has room.
  const room = (place(Infinity) - place(0)) / 5;
  let written = Infinity;
  const shifts = series.shifts.toReversed().map((shift) => {
    const position = place(shift.point);
    if (written - position >= room) written = position;
    return { position, kind: shift.kind, size: written === position ? shift.size : "" };
  });
  const revisions = data.suites[series.suite].runs.map(([revision]) => revision);
  const params = data.chart.params.map((param) => (param.name === "revisions" ? { ...param, value: revisions } : param));
  return { ...data.chart, params, datasets: { points, levels, shifts } };
}

function cardOf(series) {
  const card = document.getElementById("card").content.firstElementChild.cloneNode(true);
  const points = pointsOf(series);
  const [first, last] = [points[0].revision, points.at(-1).revision];
  const kind = series.shifts.some((shift) => shift.kind === "regression") ? "regression" : series.shifts.at(-1)?.kind;
  const about = [data.suites[series.suite].name, series.variant];
  const fields = {
    ...series,
    kind: kind ?? "",
    about: about.filter(Boolean).join(" · "),
    revision: `at ${last}${series.better ? ` · ${series.better} is better` : ""}`,
    runs: `${points.length.toLocaleString("en")}, from ${first} to ${last}`,
    environment: series.environment || "not recorded",
    parameters: series.parameters || "none",
  };
  for (const element of card.querySelectorAll("[data-field]")) element.textContent = fields[element.dataset.field];
  if (kind) card.classList.add(kind);
  addLineage(card.querySelector(".lineage"), [series.source]);
  return [card, [card.querySelector(".chart"), chartOf(series, points)]];
}

function browseSeries(form, cards, more) {
  const { words, suite, kind, count } = form.elements;
  let matches = [];

  function showMore(number) {
    const added = matches.slice(cards.children.length, cards.children.length + number).map(cardOf);
    cards.append(...added.map(([card]) => card));
    waiting.unshift(...added.map(([, chart]) => chart));
    more.hidden = cards.children.length === matches.length;
    count.value = `${cards.children.length.toLocaleString("en")} of ${matches.length.toLocaleString("en")} series`;
    drawWaiting();
  }

  function show(chosen) {
    matches = chosen;
    for (const chart of cards.querySelectorAll(".chart")) drawn.get(chart)?.finalize();
    cards.replaceChildren();
    showMore(FIRST_CARDS);
  }

  function filter() {
    const wanted = words.value.toLowerCase().split(/\s+/);
    const isWanted = (series) =>
      wanted.every((word) => series.text.includes(word)) &&
      (!suite.value || series.suite === Number(suite.value)) &&
      (!kind.value || series.shifts.some((shift) => kind.value === "any" || shift.kind === kind.value));
    show(data.series.filter(isWanted));
  }

  for (const series of data.series) {
    const { name, variant, environment, parameters } = series;
    series.text = [name, data.suites[series.suite].name, variant, environment, parameters].join("\n").toLowerCase();
  }
  data.suites.forEach(({ name }, number) => suite.add(new Option(name, number)));
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => showMore(MORE_CARDS));
  for (const link of document.querySelectorAll("[data-series]")) {
    link.addEventListener("click", () => {
      const series = data.series.find(({ id }) => id === link.dataset.series);
      form.reset();
      words.value = series.name;
      show([series]);
    });
  }
  filter();
}

document.querySelectorAll("figure").forEach((figure, number) => {
  const lineage = figure.querySelector(".lineage");
  addLineage(lineage, JSON.parse(lineage.dataset.sources));
  waiting.push([figure.querySelector(".chart"), data.figures[number]]);
});
if (data.series.length) browseSeries(...["filters", "cards", "more"].map((id) => document.getElementById(id)));
drawWaiting();
