// Tables: plain ones, and long ones that sort, search and grow on request.
"use strict";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [classes]
 * @property {string} [hue]
 * @property {boolean} [optional] hidden if it has no text
 * @property {(item: Item) => Child} cell
 * @property {(item: Item) => Maybe | string} [key] what it sorts by
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/**
 * @template Item
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {(row: HTMLElement, item: Item) => void} [decorate]
 */
function plainTable(columns, items, decorate) {
  const heads = columns.map((column) => having(
    make("th", column.classes || "", column.hue && swatch(column.hue), column.title), { scope: "col" }));
  const rows = items.map((item) => {
    const row = make("tr", "",
      ...columns.map((column) => make("td", column.classes || "", column.cell(item))));
    if (decorate) decorate(row, item);
    return row;
  });
  heads.forEach((head, at) => {
    const cells = rows.map((row) => row.cells[at]);
    const isEmpty = cells.length > 0 && columns[at].optional && cells.every((cell) => !cell.textContent);
    for (const cell of isEmpty ? [head, ...cells] : []) cell.hidden = true;
  });
  return make("div", "scroll",
    make("table", "", make("thead", "", make("tr", "", ...heads)), fill(make("tbody", ""), rows)));
}

/**
 * A column of figures.
 * @template Item
 * @param {string} title
 * @param {(item: Item) => Maybe} key
 * @param {(number: Maybe) => string} text
 * @returns {Column<Item>}
 */
const figures = (title, key, text) => ({ title, key, classes: "figure", cell: (item) => text(key(item)) });

/** Names go up, figures go down, and what is unknown goes last either way.
 * @param {Maybe | string} a @param {Maybe | string} b @param {boolean} reversed */
function compareKeys(a, b, reversed) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  const order = Number(a > b) - Number(a < b);
  return (typeof a === "string") === reversed ? -order : order;
}

/** @template {{name: string, where?: string}} Item */
class Grid {
  /** @param {(row: HTMLElement, item: Item) => void} [decorate] */
  constructor(decorate) {
    this.decorate = decorate;
    this.body = make("div", "grid");
    this.search = searchBox("Search ( / )", () => this.draw());
    /** @type {Column<Item>[]} */
    this.columns = [];
    /** @type {Item[]} */
    this.items = [];
    this.order = { column: -1, reversed: false };
    this.room = FIRST_ROWS;
    arrowKeys(this.body, "tbody button", ["ArrowUp", "ArrowDown"]);
  }

  /** @param {Column<Item>[]} columns @param {Item[]} items @param {number} [sorted] a column */
  show(columns, items, sorted = -1) {
    this.columns = columns;
    this.items = items;
    this.room = FIRST_ROWS;
    this.order = { column: -1, reversed: false };
    this.sortBy(sorted);
  }

  /** @param {number} column */
  sortBy(column) {
    const reversed = column >= 0 && this.order.column === column && !this.order.reversed;
    const key = column >= 0 && this.columns[column].key;
    this.order = { column, reversed };
    if (key) this.items = [...this.items].sort((a, b) => compareKeys(key(a), key(b), reversed));
    this.draw();
  }

  matches() {
    const wanted = this.search.value.trim().toLowerCase();
    return this.items.filter((item) =>
      !wanted || `${item.name} ${item.where || ""}`.toLowerCase().includes(wanted));
  }

  /** @param {HTMLElement} head @param {number} at */
  makeSortable(head, at) {
    const sorter = button("sorter", () => this.sortBy(at), ...head.childNodes);
    fill(head, [having(sorter, { "data-key": `column${at}` })]);
    if (at !== this.order.column) return;
    const rising = (this.columns[at].classes === "figure") === this.order.reversed;
    having(head, { "aria-sort": rising ? "ascending" : "descending" });
  }

  draw() {
    const matches = this.matches();
    const table = plainTable(this.columns, matches.slice(0, this.room), this.decorate);
    table.querySelectorAll("th").forEach((head, at) => this.columns[at].key && this.makeSortable(head, at));
    const more = button("link", () => {
      this.room += MORE_ROWS;
      this.draw();
    }, "Show more");
    const count = `${countText(Math.min(this.room, matches.length))} of ${countText(matches.length)}`;
    redraw(this.body, [table, make("p", "dim count", matches.length ? count : "Nothing matches.",
      matches.length > this.room && having(more, { "data-key": "more" }))]);
  }
}
