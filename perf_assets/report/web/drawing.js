// Names reach the page only as text or as chart data, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);

// Charts are drawn one at a time, those in view first, so that the page answers in between.
const waiting = [];
let drawing = false;

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// Resolves to the chart's view, or to nothing if it was not drawn.
function draw(element, specification) {
  return new Promise((resolve) => {
    waiting.push({ element, specification, resolve });
    drawWaiting();
  });
}

async function drawWaiting() {
  if (drawing) return;
  drawing = true;
  document.body.ariaBusy = "true";
  while (waiting.length) {
    await new Promise((resume) => setTimeout(resume));
    const next = Math.max(0, waiting.findIndex(({ element }) => isInView(element)));
    const [{ element, specification, resolve }] = waiting.splice(next, 1);
    try {
      const clear = { ...specification, background: "transparent" };
      resolve(element.isConnected && (await vegaEmbed(element, clear, { actions: false, renderer: "svg" })).view);
    } catch (error) {
      element.textContent = `This chart could not be drawn: ${error.message}`;
      resolve();
    }
  }
  drawing = false;
  document.body.ariaBusy = "false";
}

function textElement(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

function definitionList(facts) {
  const list = document.createElement("dl");
  for (const [heading, text] of Object.entries(facts)) list.append(textElement("dt", heading), textElement("dd", text));
  return list;
}

function lineageOf([publication, file]) {
  return definitionList({ ...data.publications[publication], ...(file && { Inputs: file }) });
}

// The same chart for a phone: narrower plots, shorter labels, and titles in several lines.
function narrowed(specification, width) {
  const wrapped = (text) => [text].flat().flatMap((line) => line.match(/\S.{0,47}(?=\s|$)|\S+/g) ?? []);
  const narrow = (key, value) => {
    if (key === "width" && value > width - 130) return width - 130;
    if (key === "labelLimit") return 110;
    if (key === "title" && value?.text) return { ...value, text: wrapped(value.text), subtitle: wrapped(value.subtitle ?? []), frame: "bounds" };
    return value;
  };
  const { datasets, config, ...layout } = specification;
  const legend = { ...config.legend, columns: 2 };
  return { ...JSON.parse(JSON.stringify(layout), narrow), datasets, config: { ...config, legend } };
}

function drawFigure(figure, { wide, narrow, sources }) {
  const chart = figure.querySelector(".chart");
  figure.querySelector(".lineage div").append(...sources.map(lineageOf));
  draw(chart, chart.clientWidth > 560 ? wide : (narrow ?? narrowed(wide, chart.clientWidth)));
}
