// The view is kept in the address, as #series?words=…&suite=…&kind=…&id=…&shown=…&pin=…&run=…
const FIRST_CARDS = 9;
const MORE_CARDS = 30;

function browseSeries(form, grid, more) {
  const { words, suite, kind, count } = form.elements;
  let view = {};
  let cards = [];

  function matches() {
    const wanted = (view.words ?? "").normalize().toLowerCase().split(/\s+/);
    return data.series.filter(
      (series) =>
        (!view.id || series.id === view.id) &&
        wanted.every((word) => series.text.includes(word)) &&
        (!view.suite || data.suites[series.suite].name === view.suite) &&
        (!view.kind || series.shifts.some((shift) => view.kind === "any" || shift.kind === view.kind)),
    );
  }

  function remember(changes) {
    view = { ...view, ...changes };
    history.replaceState(null, "", `#series?${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`);
  }

  function addCards() {
    const found = matches();
    for (const series of found.slice(cards.length, Number(view.shown) || FIRST_CARDS)) {
      const card = new Card(series, view.pin === series.id && view.run, (run) => remember({ pin: series.id, run }));
      cards.push(card);
      grid.append(card.element);
      card.draw();
    }
    more.hidden = cards.length === found.length;
    count.value = `${cards.length.toLocaleString("en")} of ${found.length.toLocaleString("en")} series`;
  }

  function show() {
    for (const card of cards) card.remove();
    cards = [];
    addCards();
  }

  function followAddress() {
    const [anchor, query] = location.hash.split("?");
    if (anchor !== "#series" && cards.length) return;
    view = Object.fromEntries(new URLSearchParams(query));
    for (const field of [words, suite, kind]) field.value = view[field.name] ?? "";
    if (view.id) words.value = matches()[0]?.name ?? "";
    show();
    if (anchor === "#series") document.getElementById("series").scrollIntoView();
    // A link to one series takes the keyboard along, so that the arrow keys work at once.
    if (view.id) cards[0]?.element.querySelector("[role=slider]").focus({ preventScroll: true });
  }

  for (const series of data.series) {
    const { name, variant, environment, parameters } = series;
    series.text = [name, data.suites[series.suite].name, variant, environment, parameters].join("\n").normalize().toLowerCase();
  }
  for (const { name } of data.suites) suite.add(new Option(name, name));
  form.addEventListener("input", () => {
    view = {};
    remember({ words: words.value, suite: suite.value, kind: kind.value });
    show();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    remember({ shown: cards.length + MORE_CARDS });
    addCards();
  });
  // A link to the view that is already in the address fires no event, but should still lead there.
  document.addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && followAddress());
  addEventListener("hashchange", followAddress);
  followAddress();
}

if (data.series.length) browseSeries(...["filters", "cards", "more"].map((id) => document.getElementById(id)));
document.querySelectorAll("figure").forEach((figure, number) => drawFigure(figure, data.figures[number]));
drawWaiting();
