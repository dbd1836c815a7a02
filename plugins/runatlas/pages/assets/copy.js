// <ra-copy data-page data-fragment data-words>: "Copy link" and "Copy as Markdown" for a session, an agent or a moment.

// Beside Markdown's own marks, @ and # would mention people and issues in a discussion.
const asMarkdownText = (text) => text.replace(/[\\`*_[\]<>!|~&$@#]/g, "\\$&");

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
    return `[${asMarkdownText(title)}](${this.url().replaceAll("(", "%28").replaceAll(")", "%29")})${words}`;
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
