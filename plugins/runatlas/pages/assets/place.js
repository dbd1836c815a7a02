// Keeps the reader's place through a reload, which is how `serve` shows each update, and follows the end if they were there.
// The new page has other elements than the old, so each is known by a key that more agents and steps do not change.
// Until the place is restored, <html> has `data-ra-returning`, and nothing lands on what the address names.

const STORED = "runatlas-place";
// Each has a `place` of its own, and takes it back with `resume`, which may be called twice.
const PARTS = "ra-selection, ra-conversation, ra-picture, ra-table, ra-replay";
const FIELDS = "select, input:not([type=range])";
const FRAMES = ".ra-rows, .ra-lanes, .ra-seats, .ra-viewport, .ra-scroll, .ra-cards, .ra-text, .ra-events > ol, .ra-todos > div";
// Frames that grow at their foot as a session goes on.
const GROWING = ".ra-rows, .ra-lanes, .ra-events > ol";
const LANDMARKS = "h1, h2, h3, summary, tr, p[id], .ra-said, .ra-turn, .node, [data-agent]";
const KNOWN = `.ra :is(${PARTS}, ${FIELDS}, ${FRAMES}, ${LANDMARKS}, details, a, button, [tabindex])`;
const SCOPES = `.ra :is(${PARTS}, ${FRAMES}, details, tr, .ra-card, [data-agent])`;
// Some may be gone from the new page.
const LANDMARKS_KEPT = 5;
const NEAR_END_PX = 8;

const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(`.ra :is(${selector})`)];
const isShown = (element) => element.checkVisibility?.() ?? element.getClientRects().length > 0;
const overflows = (frame) => frame.scrollHeight > frame.clientHeight || frame.scrollWidth > frame.clientWidth;
const showsEnd = (frame) => frame.scrollHeight - frame.scrollTop - frame.clientHeight < NEAR_END_PX;
const nextPage = () => document.querySelector('.ra-book a[rel="next"]');

function nameOf(element) {
  // Graphviz numbers its boxes anew each time.
  const id = element.matches(".node") ? "" : element.id;
  if (id || element.dataset.agent) return id || element.dataset.agent;
  const link = element.matches("tr, .node") ? element.querySelector("a") : element;
  const href = link?.getAttribute("href") ?? link?.getAttribute("xlink:href");
  if (href) return new URL(href, location.href).href;
  const named = element.matches("ra-table, ra-picture") ? element.querySelector("[role=region]") : element;
  const words = named.getAttribute("aria-label") ?? element.classList[0] ?? "";
  return words.replace(/[\d,]/g, "");
}

/** Gives each element a key: that of what it lies in, its name, and its number among those that share both. */
function keyed() {
  const keys = new Map();
  const counts = new Map();
  for (const element of document.querySelectorAll(KNOWN)) {
    const scope = element.id ? "" : keys.get(element.parentElement.closest(SCOPES));
    const kind = `${scope ?? ""}/${element.localName} ${nameOf(element)}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    keys.set(element, `${kind} ${counts.get(kind)}`);
  }
  return keys;
}

/** Where an element lies in a frame, or in the window. */
function offsetIn(frame, element) {
  const corner = frame === root ? { left: 0, top: 0 } : frame.getBoundingClientRect();
  const box = element.getBoundingClientRect();
  return { x: box.left - corner.left, y: box.top - corner.top };
}

// Rows may be added above the reader, so a position is told by the first things in sight.
function positionIn(frame, keys) {
  const position = { left: frame.scrollLeft, top: frame.scrollTop, landmarks: [] };
  if (!position.left && !position.top) return position;
  const apart = new Set(all(FRAMES).filter((other) => other !== frame && (overflows(other) || other.matches(".ra-cards"))));
  // A graph may be laid out anew, and then it is the chosen box that should stay.
  const chosen = frame === root ? [] : frame.querySelectorAll(".node:is(.ra-selected, .ra-marked)");
  for (const element of [...chosen, ...frame.querySelectorAll(`.ra :is(${LANDMARKS})`)]) {
    const { x, y } = offsetIn(frame, element);
    const isInSight = x >= 0 && x < frame.clientWidth && y >= 0 && y < frame.clientHeight && isShown(element);
    const staysPut = element.closest("thead, tfoot") || apart.has(element.closest(FRAMES));
    if (isInSight && !staysPut) position.landmarks.push({ key: keys.get(element), x, y });
    if (position.landmarks.length === LANDMARKS_KEPT) break;
  }
  return position;
}

function scrollBack(frame, position, elements) {
  const top = position.followsEnd ? frame.scrollHeight : position.top;
  frame.scrollTo({ left: position.left, top, behavior: "instant" });
  const landmark = position.landmarks.find(({ key }) => elements.has(key) && isShown(elements.get(key)));
  if (position.followsEnd || !landmark) return;
  const { x, y } = offsetIn(frame, elements.get(landmark.key));
  frame.scrollBy({ left: x - landmark.x, top: y - landmark.y, behavior: "instant" });
}

function pagePosition(keys) {
  const position = positionIn(root, keys);
  const turns = document.querySelector("ra-conversation");
  const { top, bottom } = turns?.getBoundingClientRect() ?? {};
  const isBook = Boolean(turns?.matches(".ra-book"));
  position.followsEnd = showsEnd(root) && (position.top > 0 || isBook);
  // The turns end above the foot of the page.
  if (top < 0 && bottom > 0 && bottom <= innerHeight) position.endOfTurns = bottom;
  position.followsBook = isBook && !nextPage() && (position.followsEnd || "endOfTurns" in position);
  return position;
}

function scrollPageBack(position, elements) {
  scrollBack(root, position, elements);
  const turns = document.querySelector("ra-conversation");
  if (position.followsEnd || !position.endOfTurns || !turns) return;
  root.scrollBy({ top: turns.getBoundingClientRect().bottom - position.endOfTurns, behavior: "instant" });
}

function currentPlace() {
  const keys = keyed();
  const byKey = (elements, read) => Object.fromEntries(elements.map((element) => [keys.get(element), read(element)]));
  const framePosition = (frame) => ({ ...positionIn(frame, keys), followsEnd: frame.matches(GROWING) && showsEnd(frame) });
  const focused = document.activeElement;
  return {
    path: location.pathname,
    fields: byKey(all(FIELDS), ({ value, checked }) => ({ value, checked })),
    parts: byKey(all(PARTS), (part) => part.place),
    folds: byKey(all("details"), (fold) => fold.open),
    frames: byKey(all(FRAMES).filter(isShown), framePosition),
    page: pagePosition(keys),
    focus: { key: keys.get(focused), caret: focused.selectionStart },
  };
}

function restoreField(field, { value, checked }) {
  const isOffered = !field.options || [...field.options].some((option) => option.value === value);
  if (!isOffered || (field.value === value && field.checked === checked)) return;
  Object.assign(field, { value, checked });
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type));
}

function restoreFolds(folds, keys) {
  for (const fold of all("details")) fold.open = folds[keys.get(fold)] ?? fold.open;
  // Quiet calls gather into a new fold, which must not hide one that is being read.
  for (const fold of all(".ra-fold:has(details[open])")) fold.open ||= !(keys.get(fold) in folds);
}

async function restore({ fields = {}, parts = {}, folds = {}, frames = {}, page, focus = {} }) {
  let keys = keyed();
  const remembered = (selector, states) =>
    all(selector).map((element) => [element, states[keys.get(element)]]).filter(([, state]) => state);
  for (const [field, state] of remembered(FIELDS, fields)) restoreField(field, state);
  await Promise.all(remembered(PARTS, parts).map(([part, place]) => part.resume(place)));
  // Tables have other rows by now.
  keys = keyed();
  const elements = new Map([...keys].map(([element, key]) => [key, element]));
  restoreFolds(folds, keys);
  const focused = elements.get(focus.key);
  focused?.focus({ preventScroll: true });
  if (Number.isInteger(focus.caret)) focused?.setSelectionRange(focus.caret, focus.caret);
  for (const [frame, position] of remembered(FRAMES, frames)) scrollBack(frame, position, elements);
  scrollPageBack(page, elements);
}

function store(place) {
  try {
    sessionStorage.setItem(STORED, JSON.stringify(place));
  } catch {
    // Storage is off or full, and a reload then starts afresh.
  }
}

function storedPlace() {
  try {
    const place = JSON.parse(sessionStorage.getItem(STORED));
    const isReload = performance.getEntriesByType("navigation")[0].type === "reload";
    return place.path === location.pathname && (isReload || place.isSentOn) ? place : null;
  } catch {
    return null;
  }
}

async function returnTo(place) {
  root.toggleAttribute("data-ra-returning", true);
  const event = (type) => new Promise((resolve) => addEventListener(type, resolve, { once: true }));
  const [parsed, loaded] = [event("DOMContentLoaded"), event("load")];
  if (place.page.followsBook && nextPage()) {
    // The end of the conversation has moved on to a new page.
    const end = { left: 0, top: 0, landmarks: [], followsEnd: true, followsBook: true };
    store({ path: nextPage().pathname, page: end, isSentOn: true });
    return location.replace(nextPage().href);
  }
  try {
    await parsed;
    await restore(place);
    // Until the page has loaded, the browser and the theme open folds and scroll in their own ways.
    await loaded;
    await new Promise(requestAnimationFrame);
    await restore(place);
  } finally {
    root.removeAttribute("data-ra-returning");
  }
}

// Under instant navigation this may first run in a page that loaded long ago.
const place = document.readyState !== "complete" && storedPlace();
if (place) returnTo(place);
addEventListener("pagehide", () => {
  if (!root.hasAttribute("data-ra-returning")) store(currentPlace());
});
