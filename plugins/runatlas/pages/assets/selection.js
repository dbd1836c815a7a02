// <ra-selection>: one selected agent for every view inside it, kept in the URL as #agent-<id>.
// Without this script the same links show the agent's card through :target.

const PREFIX = "#agent-";
// The height of a heading or a total that stays in sight over the rows.
const STICKY_PX = 32;

class Selection extends HTMLElement {
  connectedCallback() {
    this.listening = new AbortController();
    const options = { signal: this.listening.signal };
    this.addEventListener("click", (event) => this.click(event), options);
    addEventListener("hashchange", () => this.follow(true), options);
    addEventListener("popstate", () => this.follow(false), options);
    // After a reload the browser puts the reader back where they were.
    this.follow(performance.getEntriesByType("navigation")[0]?.type !== "reload");
  }

  disconnectedCallback() {
    this.listening.abort();
  }

  click(event) {
    // A piece of a bar is too small to be a link, but the mouse may pick it.
    const piece = event.target.closest("path[data-agent]");
    // Material's instant navigation makes every link absolute.
    const link = event.target.closest("a");
    const href = link?.getAttribute("href") ?? link?.getAttribute("xlink:href");
    const url = href && new URL(href, location.href);
    const hash = piece ? PREFIX + piece.dataset.agent : url?.pathname === location.pathname ? url.hash : null;
    if (!hash?.startsWith(PREFIX) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (location.hash !== hash) history.pushState(history.state, "", hash);
    const fromCard = event.target.closest(".ra-card");
    const card = this.follow(false);
    if (!card) return;
    const box = card.getBoundingClientRect();
    if (box.top < 0 || box.top > innerHeight - 120) card.scrollIntoView({ block: "nearest" });
    // The link that had the focus was on the card that has just been hidden.
    if (fromCard) card.focus({ preventScroll: true });
  }

  follow(land) {
    const id = location.hash.startsWith(PREFIX) ? location.hash.slice(PREFIX.length) : null;
    const card = id && document.getElementById(`agent-${id}`);
    const sheet = id && !card && this.sheetOf(id);
    if (sheet) return location.replace(sheet + location.hash);
    const shown = card || this.querySelector(".ra-card");
    for (const other of this.querySelectorAll(".ra-card")) other.classList.toggle("ra-shown", other === shown);
    this.querySelector(".ra-no-such-agent").hidden = !id || Boolean(card);
    for (const element of this.querySelectorAll("[data-agent]")) {
      const selected = Boolean(card) && element.dataset.agent === id;
      element.classList.toggle("ra-selected", selected);
      if (selected) element.setAttribute("aria-current", "true");
      else element.removeAttribute("aria-current");
      if (selected) this.reveal(element);
    }
    if (card && land) card.scrollIntoView({ block: "start" });
    return card;
  }

  // A large session has its agents on several sheets.
  sheetOf(id) {
    const elsewhere = JSON.parse(this.querySelector(".ra-cards").dataset.elsewhere ?? "{}");
    return Object.keys(elsewhere).find((href) => elsewhere[href].includes(id));
  }

  reveal(element) {
    element.closest("ra-picture")?.reveal?.(element);
    const rows = element.closest(".ra-rows, .ra-scroll, .ra-lanes");
    if (!rows) return;
    const [frame, box] = [rows.getBoundingClientRect(), element.getBoundingClientRect()];
    const hidden = box.top < frame.top + STICKY_PX || box.bottom > frame.bottom - STICKY_PX;
    if (hidden && !element.matches(":hover")) rows.scrollTop += box.top - frame.top - frame.height / 2;
  }
}

if (!customElements.get("ra-selection")) customElements.define("ra-selection", Selection);
