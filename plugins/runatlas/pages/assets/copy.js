// <ra-copy data-page data-fragment data-words>: "Copy link" and "Copy as Markdown" for a session, an agent or a moment.
// Each turn and call, which is an element with `data-step`, is given one when it is opened.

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

// Never the step's own text, which may be above the published level. As analysis/step_links.py writes it.
function stepWords(step) {
  const [kind, number, agent] = step.id.split("-");
  if (kind !== "turn") return step.dataset.step || "a tool call";
  return agent ? `turn ${number} of a subagent` : `turn ${number}`;
}

// A session has thousands of steps, so their buttons are not in the markup. On a page below the session's, the
// conversation's `data-page` leads to the session's own address.
function offerCopy(step) {
  if (step.closest(".ra-embed") || step.querySelector(":scope > ra-copy")) return;
  const copy = Object.assign(document.createElement("ra-copy"), { className: "ra-copy-step" });
  copy.dataset.fragment = step.id;
  copy.dataset.words = stepWords(step);
  copy.dataset.page = step.closest("ra-conversation")?.dataset.page ?? "";
  step.firstElementChild.after(copy);
}

function offerCopyOnOpenSteps() {
  document.querySelectorAll("[data-step][id]:not(details:not([open]))").forEach(offerCopy);
}

if (!customElements.get("ra-copy")) {
  customElements.define("ra-copy", Copy);
  // A toggle does not bubble.
  document.addEventListener("toggle", ({ target }) => target.matches("[data-step][id]") && offerCopy(target), true);
  offerCopyOnOpenSteps();
  // Material's instant navigation changes the page without running this module again.
  window.document$?.subscribe(offerCopyOnOpenSteps);
}
