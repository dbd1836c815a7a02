// <ra-picture>: zoom buttons, Ctrl+wheel, drag to pan and, with `filters`, filters. Scrolling works without it.

function button(text, name, action) {
  const element = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  element.setAttribute("aria-label", name);
  element.addEventListener("click", action);
  return element;
}

function labelled(text, control) {
  const label = document.createElement("label");
  label.append(...(control.type === "checkbox" ? [control, ` ${text}`] : [`${text} `, control]));
  return label;
}

function choice(values) {
  const select = document.createElement("select");
  select.add(new Option("all", ""));
  for (const value of [...new Set(values)].sort()) select.add(new Option(value.replace("_", " "), value));
  return select;
}

const hostsOf = (node) => node.dataset.host?.split("\t") ?? [];
const statesOf = (node) => node.dataset.holds?.split(" ") ?? [node.classList[1].slice("ra-".length)];

class Picture extends HTMLElement {
  connectedCallback() {
    if (this.viewport) return;
    this.viewport = this.querySelector(".ra-viewport");
    this.svg = this.viewport.querySelector("svg");
    this.natural = this.svg.viewBox.baseVal;
    this.scale = 1;
    const controls = Object.assign(document.createElement("div"), { className: "ra-controls" });
    controls.append(
      button("+", "Zoom in", () => this.zoomTo(this.scale * 1.25)),
      button("−", "Zoom out", () => this.zoomTo(this.scale / 1.25)),
      button("Fit", "Fit the whole picture", () => this.fit()),
      button("100%", "100%, the actual size", () => this.zoomTo(1)),
    );
    if (this.hasAttribute("filters")) controls.append(...this.filters());
    this.prepend(controls);
    this.viewport.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.viewport.addEventListener("pointerdown", (event) => this.drag(event));
    this.viewport.addEventListener("dragstart", (event) => event.preventDefault());
    // Graphviz centres the root beside a tall fan-out, where it would start out of sight.
    this.reveal(this.svg.querySelector('[data-agent="main"]'));
  }

  reveal(element) {
    if (!element) return;
    const frame = this.viewport.getBoundingClientRect();
    const box = element.getBoundingClientRect();
    if (box.top < frame.top || box.bottom > frame.bottom) {
      this.viewport.scrollTop += box.top - frame.top - (frame.height - box.height) / 2;
    }
    if (box.left < frame.left || box.right > frame.right) {
      this.viewport.scrollLeft += box.left - frame.left - (frame.width - box.width) / 2;
    }
  }

  fit() {
    const tallest = parseFloat(getComputedStyle(this.viewport).maxHeight) - 4;
    this.zoomTo(Math.min(1, this.viewport.clientWidth / this.natural.width, tallest / this.natural.height));
  }

  zoomTo(scale, x = this.viewport.clientWidth / 2, y = this.viewport.clientHeight / 2) {
    scale = Math.min(4, Math.max(0.02, scale));
    const { scrollLeft, scrollTop } = this.viewport;
    this.svg.setAttribute("width", this.natural.width * scale);
    this.svg.setAttribute("height", this.natural.height * scale);
    const change = scale / this.scale;
    this.viewport.scrollTo((scrollLeft + x) * change - x, (scrollTop + y) * change - y);
    this.scale = scale;
  }

  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const frame = this.viewport.getBoundingClientRect();
    this.zoomTo(this.scale * Math.exp(-event.deltaY / 300), event.clientX - frame.left, event.clientY - frame.top);
  }

  drag(start) {
    if (start.pointerType !== "mouse" || start.button !== 0) return;
    const { scrollLeft, scrollTop } = this.viewport;
    const held = new AbortController();
    let moved = false;
    const move = (event) => {
      const [x, y] = [event.clientX - start.clientX, event.clientY - start.clientY];
      moved ||= Math.hypot(x, y) > 4;
      if (moved) this.viewport.scrollTo(scrollLeft - x, scrollTop - y);
    };
    const ignoreClickAfterDrag = (event) => {
      if (!moved) return;
      event.preventDefault();
      event.stopPropagation();
    };
    addEventListener("pointermove", move, { signal: held.signal });
    addEventListener("click", ignoreClickAfterDrag, { capture: true, signal: held.signal });
    addEventListener("pointerup", () => setTimeout(() => held.abort()), { signal: held.signal });
  }

  filters() {
    const nodes = [...this.svg.querySelectorAll(".node")];
    const host = choice(nodes.flatMap(hostsOf));
    const status = choice(nodes.flatMap(statesOf).filter((state) => !["plain", "fold", "advisor"].includes(state)));
    const observed = Object.assign(document.createElement("input"), { type: "checkbox" });
    const allows = (select, values) => !select.value || values.includes(select.value);
    this.addEventListener("change", () => {
      for (const node of nodes) {
        node.classList.toggle("ra-dimmed", !allows(host, hostsOf(node)) || !allows(status, statesOf(node)));
      }
      for (const edge of this.svg.querySelectorAll(".ra-inferred")) edge.style.display = observed.checked ? "none" : "";
      this.reveal(this.svg.querySelector(".node:not(.ra-dimmed)"));
    });
    return [labelled("Host", host), labelled("Status", status), labelled("Observed edges only", observed)];
  }
}

if (!customElements.get("ra-picture")) customElements.define("ra-picture", Picture);
