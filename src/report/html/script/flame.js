// The flame graph, with callers on top. Only boxes wide enough to see are in the document.
"use strict";

const BOX_HEIGHT = 22;
const NARROWEST_BOX = 3;
const MOST_DRAWN_BOXES = 3000;

class FlameView {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.boxes = report.data.flame;
    /** @type {number[][]} */
    this.children = this.boxes.map(() => []);
    this.boxes.forEach((box, at) => at && this.children[box.parent].push(at));
    for (const list of this.children) list.sort((a, b) => this.boxes[b].share - this.boxes[a].share);
    this.root = 0;
    this.wanted = "";
    this.canvas = make("div", "flame");
    this.readout = make("div", "readout");
    const search = searchBox("Highlight", (text) => {
      this.wanted = text;
      this.draw();
    });
    const hint = report.data.has_stacks
      ? "Callers are on top. A box has the colour of its largest cause, and the split below. Choose one to zoom."
      : "This profile has no call stacks, so functions are under their modules. Choose a box to zoom.";
    this.element = section("flame", "Flame graph", hint, make("div", "tools", this.readout, search),
      make("div", "flame-frame", this.canvas));
    this.canvas.addEventListener("keydown", (event) => this.move(event));
    this.describe(0);
    onWidth(this.canvas, () => this.draw());
  }

  /** @param {number} at */
  nameOf(at) {
    const box = this.boxes[at];
    return box.function === undefined ? box.name || "" : this.report.functions[box.function].name;
  }

  /** @param {number} at */
  describe(at) {
    const box = this.boxes[at];
    readOut(this.readout, this.report.data, this.nameOf(at), box, make("span", "dim", percentText(box.share)),
      this.report.functionLink(box.function, "Show its code"));
  }

  /** @param {KeyboardEvent} event */
  move(event) {
    const at = Number(/** @type {Element} */ (event.target).getAttribute("data-key"));
    const siblings = this.children[this.boxes[at].parent];
    /** @type {Record<string, number>} */
    const targets = {
      ArrowUp: this.boxes[at].parent, ArrowDown: this.children[at][0],
      ArrowLeft: siblings[siblings.indexOf(at) - 1], ArrowRight: siblings[siblings.indexOf(at) + 1],
    };
    if (event.key === "Escape") this.zoom(0);
    if (!(event.key in targets)) return;
    event.preventDefault();
    const next = this.canvas.querySelector(`[data-key="${targets[event.key]}"]`);
    if (next instanceof HTMLElement) next.focus();
  }

  /** @param {number} at */
  zoom(at) {
    this.root = at;
    this.draw();
    this.describe(at);
  }

  /** @param {{at: number, depth: number, left: number, width: number}} spot @param {number} pixels */
  drawBox({ at, depth, left, width }, pixels) {
    const { causes } = this.report.data;
    const name = this.nameOf(at);
    const [main] = largestFirst(causes, this.boxes[at]);
    const wide = width * pixels > 24;
    const box = button(`box ${main ? main.hue : "unknown"}`, () => this.zoom(at),
      wide && name, wide && splitBar(causes, this.boxes[at], 1));
    if (this.wanted) box.classList.add(name.toLowerCase().includes(this.wanted) ? "match" : "faded");
    Object.assign(box.style, { left: cssPercent(left), width: cssPercent(width), top: `${depth * BOX_HEIGHT}px` });
    for (const type of ["mouseenter", "focus"]) box.addEventListener(type, () => this.describe(at));
    return having(box, { "data-key": at, tabindex: at === this.root ? 0 : -1, "aria-label": name });
  }

  draw() {
    const pixels = this.canvas.clientWidth;
    const callers = [];
    for (let at = this.root; at; at = this.boxes[at].parent) callers.push(this.boxes[at].parent);
    const spots = [...callers.reverse(), this.root].map((at, depth) => ({ at, depth, left: 0, width: 1 }));
    for (let next = callers.length; next < Math.min(spots.length, callers.length + MOST_DRAWN_BOXES); next++) {
      let { left } = spots[next];
      for (const at of this.children[spots[next].at]) {
        const width = this.boxes[at].share / this.boxes[this.root].share;
        if (width * pixels < NARROWEST_BOX) break;
        spots.push({ at, depth: spots[next].depth + 1, left, width });
        left += width;
      }
    }
    this.canvas.style.height = `${(spots[spots.length - 1].depth + 1) * BOX_HEIGHT}px`;
    redraw(this.canvas, spots.map((spot) => this.drawBox(spot, pixels)));
  }
}
