// Shortcuts. The newest set wins; an open dialog hides those of the page behind it.

const sets = [];

/** `bindings` maps names such as "z", "Shift+z" or "Enter" to actions, until `signal` aborts. */
export function bindKeys(bindings, signal, dialog = null) {
  const set = { bindings, dialog };
  sets.unshift(set);
  signal?.addEventListener("abort", () => sets.splice(sets.indexOf(set), 1));
}

function nameOf(event) {
  // Digits go by their place, since some layouts need Shift for them and Shift+1 is never "1".
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  const key = event.key === " " ? "Space" : event.key;
  const isLetter = /^\p{L}$/u.test(key);
  if (!digit && !isLetter && key.length === 1) return key;
  const modifiers = (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.shiftKey ? "Shift+" : "");
  return modifiers + (digit ?? (isLetter ? key.toLowerCase() : key));
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || !event.key) return;
  const name = nameOf(event);
  if ((event.ctrlKey || event.metaKey) && !name.startsWith("Ctrl+")) return;
  if (event.target.matches("input:not([type=range]), select")) return;
  if (["Enter", "Space"].includes(name) && event.target.matches("button, a, summary")) return;
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;
  const set = sets.find((one) => one.dialog === dialog && Object.hasOwn(one.bindings, name));
  if (!set) return;
  event.preventDefault();
  // A held Enter would confirm pages that nobody has seen.
  if (!event.repeat || name.startsWith("Arrow")) set.bindings[name]();
});
