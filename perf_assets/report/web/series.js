// A series' card: its chart, and the value and lineage of the run that the reader has chosen.

function pointsOf(series) {
  let position = 0;
  return series.values.map((value, index) => {
    position += series.steps[index];
    const [revision, run, time, source] = data.suites[series.suite].runs[position];
    return { position, value, revision, run, time, source };
  });
}

function amount(value, unit) {
  const size = Math.abs(value);
  const isExtreme = size >= 1e12 || (size > 0 && size < 1e-6);
  const digits = size >= 1000 && !isExtreme ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return `${value.toLocaleString("en", { ...digits, notation: isExtreme ? "scientific" : "standard" })} ${unit ?? ""}`.trim();
}

function chartOf(series, points, selected) {
  const place = (point) => points[Math.min(point, points.length - 1)].position;
  const level = (value, first, next) => ({ value, position: place(first), end: place(Math.max(first, next - 1)) });
  const levels = series.shifts.map((shift, index) =>
    level(shift.after, shift.point, series.shifts[index + 1]?.point ?? points.length),
  );
  if (levels.length) levels.push(level(series.shifts[0].before, 0, series.shifts[0].point));
  // From the newest back, a size is written only where it has room.
  const room = (place(Infinity) - place(0)) / 4;
  let written = Infinity;
  const shifts = series.shifts.toReversed().map((shift) => {
    const position = place(shift.point);
    if (written - position >= room) written = position;
    return { position, kind: shift.kind, size: written === position ? shift.size : "" };
  });
  const revisions = data.suites[series.suite].runs.map(([revision]) => revision);
  const params = [{ name: "revisions", value: revisions }, { name: "selected", value: points[selected].position }];
  return { ...data.chart, params, datasets: { points, levels, shifts } };
}

class Card {
  // `onPin` is told the id of the run that the reader clicks, taps or reaches with the keys.
  constructor(series, pinnedRun, onPin) {
    this.series = series;
    this.points = pointsOf(series);
    this.element = document.getElementById("card").content.firstElementChild.cloneNode(true);
    this.chart = this.element.querySelector(".chart");
    this.slider = this.chart.parentElement;
    this.describe();
    const pinned = this.points.findIndex(({ run }) => run === pinnedRun);
    this.isPinned = pinned >= 0;
    this.select(this.isPinned ? pinned : this.points.length - 1);

    const pin = (index) => {
      this.isPinned = true;
      this.select(index);
      onPin(this.points[this.index].run);
    };
    this.slider.addEventListener("pointermove", (event) => this.isPinned || this.select(this.nearest(event)));
    this.slider.addEventListener("click", (event) => pin(this.nearest(event)));
    this.slider.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      pin(this.index + step);
    });
  }

  async draw() {
    this.view = await draw(this.chart, chartOf(this.series, this.points, this.index));
    this.select(this.index);
  }

  remove() {
    if (this.view) this.view.finalize();
    this.element.remove();
  }

  fill(fields) {
    for (const [name, text] of Object.entries(fields)) this.element.querySelector(`[data-field=${name}]`).textContent = text;
  }

  describe() {
    const { id, name, suite, variant, statistic, better, shifts } = this.series;
    const kind = shifts.some((shift) => shift.kind === "regression") ? "regression" : shifts.at(-1)?.kind;
    const about = [data.suites[suite].name, variant, statistic && `${statistic} repetition`, better && `${better} is better`];
    this.fill({ name, kind: kind ?? "", about: about.filter(Boolean).join(" · ") });
    if (kind) this.element.classList.add(kind);
    this.element.querySelector("h3 a").href = `#series?id=${id}`;
    Object.assign(this.slider, { ariaLabel: `Runs of ${name}`, ariaValueMax: this.points.length });
    for (const { point, size, note } of shifts.filter((shift) => shift.kind === "accepted")) {
      this.element.querySelector(".reasons").append(textElement("li", `${size} at ${this.points[point].revision}, ${note}`));
    }
  }

  nearest({ clientX }) {
    if (!this.view) return this.index;
    const x = clientX - this.chart.getBoundingClientRect().left - this.view.origin()[0] - this.view.padding().left;
    const position = this.view.scale("x").invert(x);
    const distance = (index) => Math.abs(this.points[index].position - position);
    return this.points.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0);
  }

  select(index) {
    this.index = Math.max(0, Math.min(index, this.points.length - 1));
    const { position, value, revision, run, time, source } = this.points[this.index];
    const { id, unit, environment, parameters } = this.series;
    this.fill({ value: amount(value, unit), revision: `at ${revision}${time && `, ${time}`}`, selected: revision });
    Object.assign(this.slider, { ariaValueNow: this.index + 1, ariaValueText: `${amount(value, unit)} at ${revision}` });
    const facts = { Run: run, Environment: environment || "not recorded", Parameters: parameters || "none", Series: id };
    this.element.querySelector(".lineage div").replaceChildren(definitionList(facts), lineageOf(source));
    if (this.view) this.view.signal("selected", position).runAsync();
  }
}
