// Messages: a passing toast, an alarm that stays until its cause is gone, and words to be spoken.

import { fill, h, icon } from "../dom.js";
import { focusView } from "../keys.js";

const TOAST_MS = 4000;
const LETTER_MS = 45;
const [notices, alarmBox, toastBox, spoken] = ["notices", "alarm", "toast", "spoken"].map((id) =>
  document.getElementById(id),
);
const alarms = { save: null, server: null };
const news = h("div");
let timer, raised;

export function toast(message, action) {
  refill(toastBox, h("span", {}, message), action);
  clearLater();
}

function clearLater() {
  clearTimeout(timer);
  timer = setTimeout(() => refill(toastBox), TOAST_MS + LETTER_MS * toastBox.firstChild.textContent.length);
}

/** If a button had the focus, it passes to the one that takes its place, or else back to the page. */
function refill(box, ...children) {
  const hadFocus = box.contains(document.activeElement);
  fill(box, children);
  if (!hadFocus) return;
  const heir = box.querySelector("button") ?? box.closest("dialog")?.querySelector(".content");
  if (heir) heir.focus();
  else focusView();
}

/** Set or clear the alarm of a cause. An unsaved answer matters most, so it hides the others. */
export function alarm(cause, message, action) {
  alarms[cause] = message ? { message, action } : null;
  const first = Object.values(alarms).find(Boolean);
  // A button that is replaced while it is pressed loses the click.
  if (first?.message === raised) return;
  raised = first?.message;
  refill(alarmBox, first && [icon("attention"), h("span", {}, first.message), first.action]);
}

export const speak = (message) => fill(spoken, message);

/** Everything outside a modal dialog is inert, so the notices move into the topmost. */
export function raiseNotices() {
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(notices);
}

const NOTICE_MS = 800;
let guessesChangedAt = -Infinity;

/** Say that a refit has changed so many guesses on the screen. What was just said of a save or an undo stays, with its button. */
export function announceGuesses(changed) {
  if (!changed) return;
  guessesChangedAt = performance.now();
  if (!toastBox.firstChild) toast("");
  toastBox.firstChild.append(fill(news, `The model has learned more: ${changed} ${changed === 1 ? "guess" : "guesses"} changed.`));
  clearLater();
}

/** Whether guesses changed too recently to have been seen. Enter then confirms nothing. */
export const guessesJustChanged = () => performance.now() < guessesChangedAt + NOTICE_MS;
