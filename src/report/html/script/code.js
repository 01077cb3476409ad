// The bottom-up table, and under it the chosen row's tree, source and instructions.
"use strict";

const SHARE_THAT_IS_WARM = 0.005;
const COLD_CONTEXT = 2;

/** @param {Place} place */
const placeKey = (place) => place.file ? `${place.file}:${place.line}` : "";

/** The warm places with their neighbours, and null for each stretch that is left out.
 * @param {Place[]} places @param {boolean} all */
function warmPlaces(places, all) {
  const shown = places.map((_, at) => all || places.length <= 30 ||
    places.slice(Math.max(0, at - COLD_CONTEXT), at + COLD_CONTEXT + 1)
      .some((near) => (near.share || 0) >= SHARE_THAT_IS_WARM));
  return places.flatMap((place, at) => shown[at] ? [place] : at && shown[at - 1] ? [null] : []);
}

/** @param {ReportData} data @param {Row} row @param {Place[]} places @param {string} title @param {boolean} all */
function placeTable(data, row, places, title, all) {
  const hottest = largest(places.map((place) => place.share));
  const own = places.length ? places[0].file : "";
  const indent = places.reduce((least, { text }) => /\S/.test(text) ? Math.min(least, text.search(/\S/)) : least, 80);
  /** @param {Place} place */
  const mainCause = (place) => {
    const [main] = largestFirst(data.causes, place);
    return main && (place.share || 0) >= SHARE_THAT_IS_WARM && data.causes.length > 2 && shortTitle(main);
  };
  return places.length > 0 && plainTable([
    { title: row.seconds === null ? "Share" : "Seconds", classes: "figure", cell: (place) => !!place && !!place.share &&
      (row.seconds === null ? percentText(place.share) : secondsText(place.seconds, row.seconds / 10)) },
    { title: "", classes: "track short",
      cell: (place) => place && splitBar(data.causes, place, (place.share || 0) / hottest) },
    { title: "Mostly", optional: true, classes: "nowrap small", cell: (place) => place && mainCause(place) },
    { title: "", classes: "figure dim mono", cell: (place) =>
      place ? place.address || (place.file === own ? String(place.line) : placeKey(place)) : "⋮" },
    { title, classes: "listed", cell: (place) => place && make("span", "", place.text.slice(indent),
      place.inlined && make("span", "dim", `  in ${place.inlined}`)) },
  ], warmPlaces(places, all), (line, place) => {
    if (!place) return;
    having(line, { "data-line": placeKey(place), title: placeKey(place) });
    if (!place.address) line.tabIndex = 0;
    line.classList.toggle("hot", (place.share || 0) >= 0.1);
    line.classList.toggle("hottest", place.share === hottest);
  });
}

/** @param {HTMLElement} panes */
function scrollToHottest(panes) {
  for (const pane of panes.children) {
    const line = pane.querySelector(".hottest");
    if (line instanceof HTMLElement) pane.scrollTop = line.offsetTop - pane.clientHeight / 2;
  }
}

/** Pointing at a line or an instruction marks all that belong to that line.
 * @param {HTMLElement} panes */
function linkLines(panes) {
  /** @param {Event} event */
  const mark = ({ target }) => {
    const from = target instanceof Element && target.closest("[data-line]");
    const key = from && from.getAttribute("data-line");
    for (const line of panes.querySelectorAll("[data-line]")) {
      line.classList.toggle("chosen", !!key && line.getAttribute("data-line") === key);
    }
  };
  panes.addEventListener("mouseover", mark);
  panes.addEventListener("focusin", mark);
}

/** @param {ReportData} data @param {Row} row @param {Listing} [listing] */
function listingView(data, row, listing) {
  if (!listing) return make("p", "dim", "The page lists only the hottest functions; whystall annotate lists any.");
  if (!listing.lines.length && !listing.instructions.length) return null;
  const panes = make("div", "panes");
  const toggle = having(make("input", ""), { type: "checkbox" });
  const draw = () => fill(panes, [
    placeTable(data, row, listing.lines, listing.lines.length ? listing.lines[0].file || "" : "", toggle.checked),
    placeTable(data, row, listing.instructions, "Instruction", toggle.checked)]);
  toggle.addEventListener("change", draw);
  linkLines(panes);
  onWidth(panes, () => scrollToHottest(panes));
  return make("div", "", draw(), make("p", "dim count",
    listing.note, make("label", "", toggle, "Show cold code")));
}

/** The tree of one row, and its other metrics.
 * @param {Report} report @param {Row} row @param {boolean} open */
function rowTree(report, row, open) {
  const tree = new Tree(report.data, row, () => {});
  return !tree.isEmpty && folded("Its causes and metrics", open,
    make("div", "columns", tree.table, otherMetrics(report, row, (metric) => report.showMetric(metric))));
}

class CodeView {
  /** @param {Report} report */
  constructor(report) {
    const { data } = report;
    this.report = report;
    this.table = data.tables.find((table) => table.by === data.by) || data.tables[0];
    [this.chosen] = this.table.rows;
    /** @type {Grid<Row>} */
    this.grid = new Grid((line, row) => line.classList.toggle("chosen", row === this.chosen));
    this.tabs = make("div", "tabs");
    this.detail = having(make("div", "card detail"), { tabindex: -1 });
    const metrics = data.metrics.flatMap((_, index) => this.table.rows.some(
      (row) => row.results && row.results[index]) ? [index] : []);
    this.metric = -1;
    const extra = menu("Add a column", ["Add a column…", ...metrics.map((at) => fullTitle(data.metrics[at]))],
      (at) => {
        this.metric = at ? metrics[at - 1] : -1;
        this.showTable(this.table);
      });
    this.element = section("code", "Code", "Time in the code itself, without what it calls.",
      make("div", "tools", this.tabs, metrics.length > 0 && extra, this.grid.search), this.grid.body, this.detail);
    this.showTable(this.table);
    this.choose(this.chosen);
  }

  /** @returns {Column<Row>[]} */
  metricColumn() {
    const metric = this.report.data.metrics[this.metric];
    if (!metric) return [];
    const timed = metric.role !== "info" && this.report.data.total.seconds !== null;
    /** @param {Row} row */
    const key = (row) => {
      const result = row.results && row.results[this.metric];
      return result ? result[timed ? 2 : 0] : null;
    };
    return [figures(fullTitle(metric), key,
      (number) => timed ? secondsText(number, this.report.data.total.seconds) : valueText(metric, number))];
  }

  /** @param {Table} table @returns {Column<Row>[]} */
  columns({ by, rows, events }) {
    const { causes, total } = this.report.data;
    const timed = rows.some((row) => row.seconds !== null);
    const hottest = largest(rows.map((row) => row.share));
    const positions = new Map(rows.map((row, at) => [row, at]));
    /** @param {Maybe} number */
    const text = (number) => timed ? secondsText(number, total.seconds) : percentText(number);
    const parts = causes.flatMap((cause, at) => {
      /** @param {Row} row */
      const part = (row) => at < causes.length - 2 ? row.split[at] : row.split[at] || null;
      const shown = rows.some((row) => timed ? shows(part(row), total.seconds) : part(row));
      return shown ? [{ ...figures(shortTitle(cause), part, text), hue: cause.hue }] : [];
    });
    return [
      { title: capitalised(by), classes: "name", key: (row) => row.name, cell: (row) =>
        having(button("", () => this.choose(row), make("code", "", row.name), make("span", "dim", row.where)),
          { title: row.name, "data-key": `row${positions.get(row)}` }) },
      ...timed ? [figures("Seconds", (/** @type {Row} */ row) => row.seconds, text)] : [],
      ...hottest ? [figures("Share", (/** @type {Row} */ row) => row.share, percentText)] : [],
      { title: "", classes: "track", cell: (row) => splitBar(causes, row, hottest ? (row.share || 0) / hottest : 1) },
      ...causes.length > 2 ? parts : [],
      ...events.map((name, at) =>
        figures(name, (/** @type {Row} */ row) => row.counts ? row.counts[at] : null, shortText)),
      ...this.metricColumn(),
    ];
  }

  /** @param {Table} table */
  showTable(table) {
    this.table = table;
    redraw(this.tabs, this.report.data.tables.map((each) => having(
      button("", () => this.showTable(each), capitalised(each.by), make("span", "dim", countText(each.size))),
      { "aria-pressed": each === table, "data-key": each.by })));
    const columns = this.columns(table);
    this.grid.show(columns, table.rows, this.metric < 0 ? -1 : columns.length - 1);
  }

  /** A line shows its function.
   * @param {Row} chosen */
  choose(chosen) {
    const { data, functions } = this.report;
    const row = chosen.function === undefined ? chosen : functions[chosen.function];
    const at = functions.indexOf(row);
    const listing = data.listings[at];
    const code = at >= 0 && listingView(data, row, listing);
    this.chosen = chosen;
    this.grid.draw();
    fill(this.detail, [
      make("h3", "", make("code", "", row.name),
        make("span", "dim", [row.where, listing && listing.file].filter(Boolean).join(" · "))),
      legend(data.causes, row, data.total.seconds), rowTree(this.report, row, !code), code]);
  }
}
