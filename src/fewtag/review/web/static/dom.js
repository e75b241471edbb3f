// Building elements. Strings only ever become text nodes, so no name can turn into markup.

/** `h("a.big", {href, onclick}, ...children)`. False and null are left out. */
export function h(selector, attributes = {}, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(9).filter((child) => child != null && child !== false));
  return element;
}

export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";
const ICONS = {
  yes: "M5 12.5l4.5 4.5L19 7.5",
  no: "M6.5 6.5l11 11m0-11l-11 11",
  unsure: "M8.5 9a3.5 3.5 0 1 1 5.5 2.9c-1.2.8-2 1.3-2 2.6m0 4v.1",
  mixed: "M6 12h12",
  plus: "M12 5v14M5 12h14",
  images: "M4 4h7v7H4zm9 0h7v7h-7zM4 13h7v7H4zm9 0h7v7h-7z",
  explore: "M3 6.5L9 4l6 2.5L21 4v13.5L15 20l-6-2.5L3 20zM9 4v13.5m6-11V20",
  overview: "M5 20v-8m7 8V4m7 16V9",
  random: "M4 7a3 3 0 0 1 3-3h10a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3zm4.5 1.5h.1m3.4 3.5h.1m3.4 3.5h.1",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14m5 12l4.5 4.5",
  enlarge: "M14 4h6v6m0-6l-6 6m-4 10H4v-6m0 6l6-6",
  stack: "M4 9h12v11H4zm4-4h12v11",
  undo: "M9 5L4 10l5 5m-5-5h10a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5m5-5H10a5 5 0 0 0 0 10h3",
  history: `${RING}m0 4.5V12l3 2`,
  download: "M12 4v11m-5-4.5l5 5 5-5M5 20h14",
  help: `${RING}M9.5 9.7a2.5 2.5 0 1 1 3.9 2.1c-.9.6-1.4.9-1.4 1.8m0 3v.1`,
  theme: `${RING}v18m0-14l5.5 0M12 11h8.5M12 15h8`,
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19z",
  merge: "M6 4v3c0 5 6 4 6 9v4m6-16v3c0 5-6 4-6 9",
  group: `${RING}m0 6.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5`,
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  threshold: "M4 8h9m4 0h3M4 16h3m4 0h9M15 5v6m-6 2v6",
  clip: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
  menu: "M4 7h16M4 12h16M4 17h16",
  zoom: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14m5 12l4.5 4.5M8 11h6m-3-3v6",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  terminal: "M4 5h16v14H4zm3.5 5l3 2.5-3 2.5m5.5 0h3.5",
  unusual: "M6 6h.1M12 6h.1M6 12h.1M6 18h.1M18 6h.1M16 12l4.5 8h-9z",
  attention: "M12 4l9 16H3zm0 6v4m0 3v.1",
};

/** An element of SVG. */
export function vector(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

export function icon(name) {
  return fill(vector("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }), vector("path", { d: ICONS[name] }));
}

/** A tag's name. Where it is too long, its parents are cut short, and its last part stays. */
export function tagName(name) {
  const cut = name.lastIndexOf("|");
  return h("bdi.name", { "aria-label": cut > 0 && name }, cut > 0 && h("span.parents", {}, name.slice(0, cut)), h("span", {}, name.slice(Math.max(cut, 0))));
}

export const lastPart = (name) => name.slice(name.lastIndexOf("|") + 1);

/** Tags as a caption: a parent that only comes with its child goes without saying. */
export const deepest = (names) => names.filter((name) => !names.some((other) => other.startsWith(`${name}|`))).map(lastPart).join(", ");

/** The second click of a double click would land on whatever the first has put there, such as Redo. */
export const singleClick = (action) => (event) => event.detail > 1 || action(event);

export function button(label, action, { kind = "plain", key, symbol } = {}) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key === "Enter" ? "↵" : key);
  const attributes = { type: "button", onclick: singleClick(action), "aria-keyshortcuts": key };
  return h(`button.button.${kind}`, attributes, symbol && icon(symbol), h("span", {}, label), hint);
}

export function iconButton(symbol, label, onclick) {
  const attributes = { type: "button", title: label, "aria-label": label, onclick };
  return h("button.icon-button", attributes, icon(symbol));
}

export function emptyState(title, text, ...actions) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, text), h("div.actions", {}, actions));
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const answered = ({ yes, no }) => (yes + no ? `Answered ${number(yes)} yes, ${number(no)} no` : "No answers so far");
export const fileName = (card) => card.path.slice(card.path.lastIndexOf("/") + 1);

/** A place in a card's clip, as 1:05.3, or in its stack, where the number is a page. */
export function moment(card, seconds) {
  if (card.pages > 1) return `page ${seconds} of ${card.pages}`;
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** Never 0% or 100% of what is only nearly so. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}
