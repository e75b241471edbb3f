// Shortcuts. The newest set wins; an open dialog hides those of the page behind it.

export const DOUBLE_PRESS_MS = 500;
const sets = [];

/** Resolves once a press can no longer be the second of a pair that began at `time`. */
export function pastDoublePress(time = -Infinity) {
  return new Promise((resolve) => setTimeout(resolve, Math.max(time + DOUBLE_PRESS_MS - performance.now(), 0)));
}

/** `bindings` maps names such as "z", "Shift+z" or "Enter" to actions, until `signal` aborts. */
export function bindKeys(bindings, signal, dialog = null) {
  const set = { bindings, dialog };
  sets.unshift(set);
  signal?.addEventListener("abort", () => sets.splice(sets.indexOf(set), 1));
}

/** What a key press can mean, the likeliest first. */
function namesOf({ key, code, ctrlKey, metaKey, shiftKey }) {
  const control = ctrlKey || metaKey ? "Ctrl+" : "";
  const held = control + (shiftKey ? "Shift+" : "");
  if (key.length > 1 || key === " ") return [held + (key === " " ? "Space" : key)];
  if (/[a-z]/i.test(key)) return [held + key.toLowerCase()];
  // Other alphabets go by a key's place. So do digits, since Shift+1 is seldom "1".
  const place = /^(?:Digit|Numpad|Key)(\w)$/.exec(code)?.[1].toLowerCase();
  const byPlace = place && (/\d/.test(place) || /\p{L}/u.test(key)) ? [held + place] : [];
  return /\d/.test(key) ? [...byPlace, control + key] : [control + key, ...byPlace];
}

/** A click leaves the focus where it is, so that Enter does not press that button again. */
export function keepFocusOnClicks(element) {
  element.addEventListener("mousedown", (event) => event.target.closest("button:not(.face)") && event.preventDefault());
}

/** Give the keys back to the view: to the tile at its cursor, or else to its body. */
export function focusView() {
  const main = document.getElementById("main");
  (main.querySelector('.face[tabindex="0"]') ?? main.querySelector('[tabindex="-1"]'))?.focus({ preventScroll: true });
}

/** Whether the focus is where someone put it on purpose, to type or to work the sidebar by its keys. */
export const isFocusTaken = () => document.activeElement.matches("input, dialog *, #sidebar button");

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || !event.key) return;
  const names = namesOf(event);
  if (event.target.matches("input:not([type=range], [type=checkbox]), select")) return;
  if (["Enter", "Space"].includes(names[0]) && event.target.matches("button, a, summary, [type=checkbox]")) return;
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;
  const setOf = (name) => sets.find((set) => set.dialog === dialog && Object.hasOwn(set.bindings, name));
  const name = names.find(setOf);
  if (!name) return;
  event.preventDefault();
  // A held Enter would confirm pages that nobody has seen.
  if (!event.repeat || /Arrow|^[,.]$/.test(name)) setOf(name).bindings[name]();
});

const LONGEST_CLICK_MS = 1000;
let click = Promise.resolve();
addEventListener("pointerdown", () => {
  click = new Promise((resolve) => {
    // The click follows the release in the same task, so a timer comes after both.
    addEventListener("pointerup", () => setTimeout(resolve), { once: true, capture: true });
    setTimeout(resolve, LONGEST_CLICK_MS);
  });
}, { capture: true });

/** Wait for a click that is under way: a button that is redrawn in the middle of one loses it. */
export function pastClick() {
  return click;
}
