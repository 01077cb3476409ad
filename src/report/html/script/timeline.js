// The causes, or any one metric, through the run.
"use strict";

const TIMELINE_HEIGHT = 230;

class TimelineView {
  /** @param {Report} report */
  constructor(report) {
    const { data } = report;
    this.report = report;
    this.hasTimes = data.intervals.every(({ start, end }) => start !== null && end !== null);
    this.intervals = data.intervals.map((interval, at) => this.hasTimes
      ? { ...interval, start: interval.start || 0, end: interval.end || 0 }
      : { ...interval, start: at, end: at + 1 });
    this.metric = -1;
    this.at = -1;
    /** @type {Chart | null} */
    this.chart = null;
    this.cursor = shape("rect", { class: "cursor" });
    this.readout = readOut(make("div", "readout"), data, "all", data.total);
    this.frame = having(make("div", "chart"), {
      tabindex: 0, role: "slider", "aria-label": "Interval", "aria-valuemin": 0,
      "aria-valuemax": this.intervals.length - 1, "aria-valuenow": 0,
    });
    const known = data.metrics.flatMap((_, index) =>
      this.intervals.some((interval) => this.valueIn(interval, index) !== null) ? [index] : []);
    const choice = menu("What to draw", ["All causes", ...known.map((at) => fullTitle(data.metrics[at]))], (at) => {
      this.metric = at ? known[at - 1] : -1;
      this.draw();
    });
    this.element = section("timeline", "Timeline", "Point at a moment, or step through with the arrow keys.",
      make("div", "tools", this.readout, known.length > 0 && choice), this.frame);
    this.frame.addEventListener("mousemove", (event) => {
      const { chart } = this;
      const x = event.clientX - this.frame.getBoundingClientRect().left;
      if (chart) this.point(this.intervals.findIndex((interval) => chart.x(interval.end) >= x));
    });
    this.frame.addEventListener("keydown", (event) => {
      const step = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
      if (step) this.point(this.at + step);
    });
    onWidth(this.frame, () => this.draw());
  }

  /** @param {Interval} interval @param {number} metric */
  valueIn(interval, metric) {
    const result = interval.results && interval.results[metric];
    return result && result[5] !== "impossible" ? result[0] : null;
  }

  /** @param {number} at */
  point(at) {
    const interval = this.intervals[at];
    if (!interval || !this.chart) return;
    const { data } = this.report;
    const metric = data.metrics[this.metric];
    const link = this.report.functionLink(interval.function);
    const x = this.chart.x(interval.start);
    this.at = at;
    having(this.cursor, {
      x, y: MARGIN.top, width: Math.max(this.chart.x(interval.end) - x, 1), height: this.chart.bottom - MARGIN.top,
    });
    having(this.frame,
      { "aria-valuenow": at, "aria-valuetext": `${interval.name}: ${splitText(data.causes, interval)}` });
    readOut(this.readout, data, interval.name, interval, link && make("span", "dim", "most in ", link),
      metric && make("span", "",
        `${metric.title} ${valueText(metric, this.valueIn(interval, this.metric)) || "unknown"}`));
  }

  /** The layers to stack, each with a height for every interval, and their axis. */
  layers() {
    const { causes, metrics, total } = this.report.data;
    const metric = metrics[this.metric];
    if (metric) {
      const heights = this.intervals.map((interval) => this.valueIn(interval, this.metric) || 0);
      const hue = metric.role === "node" ? metric.hue : "slate";
      return { title: fullTitle(metric), isShare: metric.is_share, layers: [{ hue, heights }] };
    }
    const timed = this.hasTimes && this.intervals.some((interval) => interval.seconds !== null);
    if (this.hasTimes && !timed && causes.length === 2) {
      const heights = this.intervals.map(({ share, start, end }) => (share || 0) / (end - start || Infinity));
      return { title: "Share of the run's counts per second", isShare: true, layers: [{ hue: "grey", heights }] };
    }
    const onCpus = timed && total.name === "CPU time";
    const layers = causes.map(({ hue }, at) => ({ hue, heights: this.intervals.map(
      ({ split, seconds, start, end }) => (split[at] || 0) / (timed ? end - start || Infinity : seconds || 1)) }));
    return { title: onCpus ? "CPUs busy" : "Share of the time", isShare: !onCpus, layers };
  }

  draw() {
    const { title, isShare, layers } = this.layers();
    const tops = this.intervals.map((_, at) => layers.reduce((sum, layer) => sum + layer.heights[at], 0));
    const chart = new Chart(this.frame.clientWidth, TIMELINE_HEIGHT,
      { title: this.hasTimes ? "seconds" : "samples", least: 0, text: countText,
        most: largest(this.intervals.map((each) => each.end)) || 1 },
      { title, least: 0, most: 1.02 * largest(tops) || 1,
        text: (value) => isShare ? `${countText(100 * value)}%` : shortText(value) });
    const floors = tops.map(() => 0);
    for (const { hue, heights } of layers) {
      const steps = this.intervals.map(({ start, end }, at) => {
        const floor = chart.y(floors[at]);
        floors[at] += heights[at];
        return heights[at] > 0 ? `M${chart.x(start)},${floor}V${chart.y(floors[at])}H${chart.x(end)}V${floor}Z` : "";
      });
      chart.add("path", { class: `area ${hue}`, d: steps.join("") });
    }
    this.chart = chart;
    chart.svg.append(this.cursor);
    fill(this.frame, [chart.svg]);
    this.point(this.at);
  }
}
