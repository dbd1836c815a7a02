// <ra-index>: narrows its table of sessions by dates, harness and host, and keeps filter and order in the address.

import "./table.js";

/** A column's name in the address: "Started (UTC)" is `started`. */
const nameOf = (heading) => heading.textContent.replace(/\(.*/, "").trim().toLowerCase().replaceAll(" ", "-");

class Index extends HTMLElement {
  connectedCallback() {
    if (this.table) return;
    this.table = this.querySelector("ra-table");
    customElements.upgrade(this.table);
    const facets = this.querySelector(".ra-facets");
    // Not `q`, which would open the theme's search.
    this.table.input.name = "filter";
    this.table.count.before(...facets.children);
    this.table.count.parentNode.classList.add("ra-facets");
    facets.remove();
    this.fields = [...this.querySelectorAll(".ra-facets [name]")];
    this.clear = this.querySelector(".ra-facets button");
    this.table.accepts = (row) => this.accepts(row.facets);
    for (const field of this.querySelectorAll(".ra-facets label [name]")) {
      field.addEventListener("input", () => this.table.show());
    }
    this.clear.addEventListener("click", () => this.reset());
    this.table.addEventListener("shown", () => this.writeAddress());
    this.readAddress();
  }

  accepts({ days, harness, host }) {
    const { from, to } = this.chosen;
    const isWithin = (day) => day && (!from || day >= from) && (!to || day <= to);
    if ((from || to) && !days.split(" ").some(isWithin)) return false;
    return (this.chosen.harness || harness) === harness && (this.chosen.host || host) === host;
  }

  get chosen() {
    return Object.fromEntries(this.fields.map((field) => [field.name, field.value]));
  }

  reset() {
    for (const field of this.fields) field.value = "";
    this.table.input.focus();
    this.table.show();
  }

  readAddress() {
    const given = new URLSearchParams(location.search);
    for (const field of this.fields) {
      const value = given.get(field.name) ?? "";
      // A name that this site lacks finds nothing; dropping it would show every session as if it matched.
      if (value && field.options) {
        if (![...field.options].some((option) => option.value === value)) field.add(new Option(value));
        field.parentNode.hidden = false;
      }
      field.value = value;
    }
    const column = this.table.headings.map(nameOf).indexOf(given.get("sort"));
    if (column >= 0) this.table.sortBy(column, given.get("order") === "descending" ? -1 : 1);
    else if (this.fields.some((field) => field.value)) this.table.show();
  }

  writeAddress() {
    if (!this.isConnected) return;
    const sorted = this.querySelector("th[aria-sort]");
    const state = { ...this.chosen, sort: sorted && nameOf(sorted), order: sorted?.getAttribute("aria-sort") };
    const address = new URL(location);
    for (const [name, value] of Object.entries(state)) {
      if (value) address.searchParams.set(name, value);
      else address.searchParams.delete(name);
    }
    history.replaceState(history.state, "", address);
    this.clear.hidden = !this.fields.some((field) => field.value);
  }
}

if (!customElements.get("ra-index")) customElements.define("ra-index", Index);
