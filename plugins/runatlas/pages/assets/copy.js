// <ra-copy data-page data-fragment data-words>: "Copy link" and "Copy as Markdown" for a session, an agent or a moment.

// In a discussion @ and # mention people and issues. A backslash does not stop that, but a code span does.
const MARKS = /([@#][\w/@#-]*)|[\\`*_[\]<>!|~&$]/g;
const asMarkdownText = (text) => text.replace(MARKS, (mark, mention) => (mention ? `\`${mention}\`` : `\\${mark}`));

// Where a page says that it is made up: under its title, or on its player.
const MOCK_LABEL = ":is(.ra-meta, .ra-controls, .ra-dial) .ra-prov-mock";

class Copy extends HTMLElement {
  connectedCallback() {
    if (this.children.length) return;
    this.append(this.button("Copy link", () => this.url()), " ", this.button("Copy as Markdown", () => this.markdown()));
  }

  // Under `serve` the address bar holds localhost, but a pasted link must lead to the published site.
  url() {
    const here = document.querySelector('meta[property="og:url"]')?.content ?? location.href.split("#")[0];
    const page = this.dataset.page ? new URL(this.dataset.page, here).href : here;
    return this.dataset.fragment ? `${page}#${this.dataset.fragment}` : page;
  }

  // A page that shows more than is published has the published title in `data-title`.
  markdown() {
    const heading = this.closest(".ra").querySelector("h1") ?? document.querySelector("h1");
    const title = heading?.dataset.title ?? heading?.textContent.replace("¶", "").trim() ?? document.title;
    const words = this.dataset.words ? `: ${asMarkdownText(this.dataset.words)}` : "";
    const isMock = this.closest(".ra").querySelector(MOCK_LABEL) && !/\bmock data\b/.test(words);
    const label = isMock ? " (mock data)" : "";
    return `[${asMarkdownText(title)}](${this.url().replaceAll("(", "%28").replaceAll(")", "%29")})${words}${label}`;
  }

  button(name, text) {
    const element = Object.assign(document.createElement("button"), { type: "button", textContent: name });
    element.setAttribute("aria-live", "polite");
    element.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(text());
        element.textContent = "Copied";
        setTimeout(() => (element.textContent = name), 1200);
      } catch {
        prompt("Copy this:", text());
      }
    });
    return element;
  }
}

if (!customElements.get("ra-copy")) customElements.define("ra-copy", Copy);
