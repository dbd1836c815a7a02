// <ra-table>: sorts by any column and, with `filter`, filters by words.
// With `data-rows`, the page holds only the first rows, and that JSON file holds them all.

const MOST_ROWS_SHOWN = 300;
const collator = new Intl.Collator(undefined, { numeric: true });

function fromElement(row) {
  const keys = [...row.cells].map((cell) => cell.dataset.sort ?? cell.textContent.trim());
  const words = [...row.cells].map((cell) => cell.textContent).join(" ");
  return { keys, words: `${words} ${row.dataset.words ?? ""}`.toLowerCase(), element: () => row };
}

function fromJson([keys, words, html]) {
  const element = () => Object.assign(document.createElement("template"), { innerHTML: html }).content;
  return { keys, words: words.toLowerCase(), element };
}

class Table extends HTMLElement {
  connectedCallback() {
    if (this.body) return;
    this.body = this.querySelector("tbody");
    this.rows = [...this.body.rows].map(fromElement);
    this.headings = [...this.querySelectorAll("thead th")];
    this.headings.forEach((heading, column) => {
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...heading.childNodes);
      button.addEventListener("click", () => this.sortBy(column));
      heading.append(button);
    });
    if (this.hasAttribute("filter")) this.addFilter();
  }

  addFilter() {
    const controls = Object.assign(document.createElement("div"), { className: "ra-controls" });
    this.input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", size: 32 });
    this.input.setAttribute("aria-label", "Filter the table");
    this.input.addEventListener("input", () => this.show());
    this.count = Object.assign(document.createElement("output"), { className: "ra-quiet" });
    controls.append(this.input, this.count);
    this.prepend(controls);
  }

  async loadAllRows() {
    if (!this.dataset.rows) return;
    this.loading ??= fetch(this.dataset.rows)
      .then((response) => response.json())
      .then((rows) => Object.assign(this, { rows: rows.map(fromJson), complete: true }))
      .catch(() => {}); // From file:// nothing can be fetched; `show` then says that it has this page only.
    await this.loading;
  }

  async sortBy(column) {
    await this.loadAllRows();
    const heading = this.headings[column];
    const numeric = heading.classList.contains("ra-num");
    const before = heading.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : numeric) ? -1 : 1;
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = numeric ? (a, b) => parseFloat(a) - parseFloat(b) : collator.compare;
    // An unknown value is not a zero: it goes last either way.
    const isUnknown = (row) => numeric && Number.isNaN(parseFloat(row.keys[column]));
    this.rows.sort((a, b) => isUnknown(a) - isUnknown(b) || sign * compare(a.keys[column], b.keys[column]) || 0);
    await this.show();
  }

  async show() {
    await this.loadAllRows();
    const words = (this.input?.value ?? "").toLowerCase().split(/\s+/);
    const found = this.rows.filter((row) => words.every((word) => row.words.includes(word)));
    const shown = this.complete ? found.slice(0, MOST_ROWS_SHOWN) : found;
    this.body.replaceChildren(...shown.map((row) => row.element()));
    if (!this.count) return;
    const limit = shown.length < found.length ? `; the first ${shown.length} are shown` : "";
    const scope = this.dataset.rows && !this.complete ? " on this page" : "";
    this.count.value = `${found.length} of ${this.rows.length}${scope}${limit}`;
  }
}

if (!customElements.get("ra-table")) customElements.define("ra-table", Table);
