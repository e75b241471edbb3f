// The one owner of what a person has set and the server does not have yet. Views only draw it.
// Everything is kept by the ids of tags and images, so that a rename changes nothing here.

import { button, count, h } from "./dom.js";
import { toast } from "./parts/notices.js";
import { emit, on, store } from "./store.js";

export const VALUES = { yes: true, no: false, unsure: null };
export const stateFor = (value) => (value == null ? "unsure" : value ? "yes" : "no");

/** By tag and then by image. A mark has:
 * - `state`: "yes", "no" or "unsure";
 * - `offered` and `answer`: the state that the tile showed, and the saved answer, when it was first set;
 * - `show`: the view of the tag in which it was set;
 * - `restored`: the state to which an undo brought it back;
 * - `instead`: the class that the image has in place of this one;
 * - `sending`: whether it is on its way to the server. */
const marks = new Map();
/** By tag and view, the page of tiles that is on the screen, or was left with flips. */
const pages = new Map();
/** By image, the tags that are ticked in Label at random. */
const ticks = new Map();

export const markOf = (tag, image) => marks.get(tag)?.get(image);

/** Whether a mark is work that would be lost. */
export const isFlip = (mark) => Boolean(mark) && !mark.sending && mark.state !== (mark.restored ?? mark.offered);

export const flipsOf = (tag) => [...(marks.get(tag)?.values() ?? [])].filter(isFlip);

/** A warning if these tags have flips, for a dialog that works only with what is saved. */
export function flipsLeftOut(tags = store.tags) {
  const flipped = tags.filter(({ id }) => flipsOf(id).length);
  const flips = count(flipped.flatMap(({ id }) => flipsOf(id)).length, "flip");
  return flipped.length > 0 && h("p.warning", {}, `This leaves out ${flips} that you have not confirmed, in ${flipped.map(({ name }) => name).join(", ")}.`);
}

/** Each change is [tag, image, mark], and one without a mark removes it. Gives the changes that reverse them. */
export function setMarks(changes) {
  const earlier = changes.map(([tag, image]) => [tag, image, markOf(tag, image)]);
  for (const [tag, image, mark] of changes) {
    if (mark) marks.set(tag, (marks.get(tag) ?? new Map()).set(image, mark));
    else marks.get(tag)?.delete(image);
  }
  emit("unsaved");
  return earlier;
}

/** Let answers, each [tag, image, value], show everywhere until the server has them.
 * `earlier` are the marks that they replace, which `end` puts back if they were not saved. */
export function markAsSending(answers) {
  const own = answers.map(([tag, image, value]) => [tag, image, { ...markOf(tag, image), state: stateFor(value), sending: true }]);
  const earlier = setMarks(own).map(([tag, image, mark]) => [tag, image, mark?.sending ? undefined : mark]);
  function end(isSaved) {
    const standing = earlier.filter(([tag, image], at) => markOf(tag, image) === own[at][2]);
    setMarks(standing.map(([tag, image, mark]) => [tag, image, isSaved ? undefined : mark]));
  }
  return { earlier, end };
}

const hasFlips = (page) => page.stacks.flat().some((card) => isFlip(markOf(page.tag, card.id)));

export const keepPage = (page) => pages.set(`${page.tag}:${page.show}`, page);

/** The page that was left in this view of a tag, unless its flips have been settled since. */
export function keptPage(tag, show) {
  const page = pages.get(`${tag}:${show}`);
  if (page && hasFlips(page)) return page;
  pages.delete(`${tag}:${show}`);
}

/** Each tick is {id, name}. A tag that does not exist yet has no id. */
export const ticksOf = (image) => ticks.get(image);

export function setTicks(image, tags) {
  if (tags) ticks.set(image, tags);
  else ticks.delete(image);
  emit("unsaved");
}

let takeBackInView = null;
let bringBack = null;
for (const name of ["unsaved", "reversed"]) on(name, () => (bringBack = null));

/** Until `signal` aborts, Undo first calls `takeBack`. If there is unsaved work on the screen,
 * that removes it, and gives a `message` and a function to bring it back, `restore`. */
export function undoFirst(takeBack, signal) {
  takeBackInView = takeBack;
  signal.addEventListener("abort", () => (takeBackInView = bringBack = null));
}

/** Gives whether there was anything to take back. */
export function takeBackUnsaved() {
  const { message, restore } = takeBackInView?.() || {};
  if (!message) return false;
  bringBack = restore;
  toast(message, button("Redo", bringBackUnsaved, { key: "Shift+Z" }));
  return true;
}

export function bringBackUnsaved() {
  if (!bringBack) return false;
  bringBack();
  bringBack = null;
  toast("It is back, and not saved yet.");
  return true;
}

/** Take up what this tab held before it was reloaded, and keep it again when it next is. */
export function outlastReloads() {
  const key = `fewtag:${store.collection.id}:unsaved`;
  const kept = JSON.parse(sessionStorage.getItem(key)) ?? { flips: [], pages: [], ticks: [] };
  sessionStorage.removeItem(key);
  setMarks(kept.flips);
  kept.pages.forEach(keepPage);
  for (const entry of kept.ticks) ticks.set(...entry);
  addEventListener("pagehide", () => {
    const all = [...marks].flatMap(([tag, images]) => [...images].map(([image, mark]) => [tag, image, mark]));
    const flips = all.filter(([, , mark]) => isFlip(mark));
    sessionStorage.setItem(key, JSON.stringify({ flips, pages: [...pages.values()].filter(hasFlips), ticks: [...ticks] }));
  });
}
