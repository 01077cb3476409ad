// A chart with two axes, in SVG.
"use strict";

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {number} least
 * @property {number} most
 * @property {(value: number) => string} text
 * @property {boolean} [logarithmic]
 * @property {number[]} [ticks]
 */

const MARGIN = { left: 52, right: 24, top: 24, bottom: 38 };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
const shape = (tag, attributes, ...children) =>
  fill(having(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);

/** Round values along an axis.
 * @param {Axis} axis @param {number} count at most, roughly */
function ticksOf({ least, most, ticks }, count) {
  if (ticks) return ticks.filter((tick) => tick >= least && tick <= most);
  const rough = (most - least) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) || 10);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, at) => (first + at) * step);
}

/** How far along an axis a value lies.
 * @param {Axis} axis @param {number} value */
function along({ least, most, logarithmic }, value) {
  return (logarithmic ? Math.log(value / least) / Math.log(most / least) : (value - least) / (most - least)) || 0;
}

class Chart {
  /** @param {number} width @param {number} height @param {Axis} across @param {Axis} up */
  constructor(width, height, across, up) {
    const right = width - MARGIN.right;
    this.bottom = height - MARGIN.bottom;
    /** @param {number} value */
    this.x = (value) => MARGIN.left + along(across, value) * (right - MARGIN.left);
    /** @param {number} value */
    this.y = (value) => this.bottom - along(up, value) * (this.bottom - MARGIN.top);
    this.svg = shape("svg", { width, height, role: "img", "aria-label": `${up.title} by ${across.title}` });
    for (const tick of ticksOf(up, 5)) {
      this.add("path", { class: "rule", d: `M${MARGIN.left},${this.y(tick)}H${right}` });
      this.label(MARGIN.left - 8, this.y(tick) + 4, "end", up.text(tick));
    }
    for (const tick of ticksOf(across, width / 90)) {
      this.label(this.x(tick), this.bottom + 16, "middle", across.text(tick));
    }
    this.label(0, 12, "start", up.title);
    this.label(right, height - 4, "end", across.title);
  }

  /** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
  add(tag, attributes, ...children) {
    return this.svg.appendChild(shape(tag, attributes, ...children));
  }

  /** @param {number} x @param {number} y @param {string} anchor @param {string} text */
  label(x, y, anchor, text, classes = "") {
    this.add("text", { x, y, "text-anchor": anchor, class: classes }, text);
  }

  /** @param {number[][]} points @param {string} classes */
  line(points, classes) {
    const corners = points.map(([x, y]) => `${this.x(x)},${this.y(y)}`);
    this.add("polyline", { class: `curve ${classes}`, points: corners.join(" ") });
  }

  /** @param {number[]} point @param {number} radius @param {string} classes @param {string} title */
  dot([x, y], radius, classes, title) {
    this.add("circle", { class: `area ${classes}`, cx: this.x(x), cy: this.y(y), r: radius },
      shape("title", {}, title));
  }
}

/** An element that holds a chart of its own width.
 * @param {(width: number) => Chart} draw */
function chartFrame(draw) {
  const frame = make("div", "chart");
  onWidth(frame, () => fill(frame, [draw(frame.clientWidth).svg]));
  return frame;
}
