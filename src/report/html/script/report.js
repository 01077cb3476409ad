// A report's page: the answer first, then the evidence, and the links between the two.
"use strict";

const FIRST_FINDINGS = 3;

/** @param {Summary} summary */
function runTimes(summary) {
  const whole = largest([summary.wall_seconds, summary.user_seconds]);
  /** @type {[Maybe, string][]} */
  const times = [[summary.wall_seconds, "elapsed"], [summary.user_seconds, "user"], [summary.kernel_seconds, "kernel"],
    [summary.waiting_seconds, "waiting"], [summary.paused_seconds, "paused by whystall"]];
  return times.filter(([seconds]) => shows(seconds, whole))
    .map(([seconds, name]) => make("span", "", make("b", "", `${secondsText(seconds, whole)} s`), ` ${name}`));
}

/** @param {string} text */
const warning = (text) => make("p", "warning", make("b", "", "Warning: "), text);

class Report {
  /** @param {ReportData} data */
  constructor(data) {
    this.data = data;
    const table = data.tables.find((each) => each.by === "function");
    this.functions = table ? table.rows : [];
    this.card = having(make("div", "card metric"), { tabindex: -1, "aria-live": "polite" });
    this.tree = new Tree(data, data.total, (metric) => this.explain(metric));
    /** @type {CodeView | null} */
    this.code = data.tables.length ? new CodeView(this) : null;
  }

  /** @param {number} metric */
  explain(metric) {
    this.card.hidden = metric < 0;
    if (metric >= 0) fill(this.card, metricCard(this, this.data.metrics[metric]));
  }

  /** @param {number} metric */
  showMetric(metric) {
    this.tree.select(metric);
    this.card.focus();
  }

  /** @param {number} [index] @param {string} [text] in place of its name */
  functionLink(index = -1, text) {
    const row = this.functions[index];
    return row && button("link", () => {
      if (!this.code) return;
      this.code.choose(row);
      this.code.detail.focus({ preventScroll: true });
      this.code.detail.scrollIntoView();
    }, text || make("code", "", row.name));
  }

  hero() {
    const { command, method, headline, summary, findings } = this.data;
    return make("div", "hero",
      make("p", "run", command && make("code", "", command), ...runTimes(summary)),
      make("h1", "", headline || "Counts"), make("p", "dim", method),
      ...findings.filter((finding) => finding.warning).map((finding) => warning(finding.text)));
  }

  causesView() {
    const { data, tree } = this;
    const others = otherMetrics(this, data.total, (metric) => this.showMetric(metric));
    if (tree.isEmpty && !others) return null;
    const results = data.total.results || [];
    this.explain(tree.isEmpty ? results.findIndex(Boolean) : tree.selected);
    const besides = tree.isEmpty ? others : others && folded("Other metrics", !this.code, others);
    return section("causes", tree.isEmpty ? "Metrics" : "Causes",
      tree.isEmpty ? "Choose one for its formula." : "Choose a block to open the level below it.",
      !tree.isEmpty && tree.picture, make("div", "columns", make("div", "", tree.table, besides), this.card));
  }

  /** @param {Finding} finding */
  advice({ text, metric, function: index }) {
    const about = metric === undefined ? null : this.data.metrics[metric];
    return make("li", `card ${about ? about.hue : "slate"}`, make("p", "", text), make("p", "links",
      about && button("link", () => this.showMetric(metric || 0), fullTitle(about)),
      this.functionLink(index, "Show the code")));
  }

  adviceView() {
    const items = this.data.findings.filter((finding) => !finding.warning).map((finding) => this.advice(finding));
    const rest = items.splice(FIRST_FINDINGS);
    return items.length > 0 && section("advice", "What to try", "The most important first.",
      fill(make("ol", "advice"), items),
      rest.length > 0 && folded(`${rest.length} more`, false, fill(make("ol", "advice"), rest)));
  }

  parts() {
    const { data } = this;
    const { memory, balance } = data.summary;
    return [
      this.hero(), this.causesView(), this.adviceView(), balance && balanceView(balance),
      this.code && this.code.element, data.flame.length > 1 && new FlameView(this).element,
      data.intervals.length > 1 && new TimelineView(this).element, memory && placementView(memory),
      countsView(data, !this.code && this.tree.isEmpty),
    ];
  }
}
