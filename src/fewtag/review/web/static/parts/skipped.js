// The files that were left out.

import { get } from "../api.js";
import { count, fill, h, icon, number } from "../dom.js";
import { on, store } from "../store.js";
import { openSheet } from "./dialog.js";

const leftOut = () => `${count(store.status.skipped, "file")} left out`;

export async function showSkipped() {
  const files = await get("skipped");
  const unlisted = store.status.skipped - files.length;
  openSheet("medium", leftOut(),
    h("ul.rows", {}, files.map(([path, reason]) => h("li", {}, h("div", {}, h("bdi", {}, path), h("small", {}, reason))))),
    unlisted > 0 && h("p.hint", {}, `And ${number(unlisted)} more, which fewtag status --json lists.`),
  );
}

/** A line that is there while any file is left out, and opens their list. */
export function skippedNotice(signal) {
  const text = h("span");
  const element = h("button.skipped", { onclick: showSkipped }, icon("attention"), text);
  function draw() {
    element.hidden = !store.status.skipped;
    const wanted = `${leftOut()}. See why`;
    if (text.textContent !== wanted) fill(text, wanted);
  }
  draw();
  on("status", draw, signal);
  return element;
}
