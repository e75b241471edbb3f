// The files and regions that were left out.

import { get } from "../api.js";
import { button, count, fill, h, icon, number } from "../dom.js";
import { on, store } from "../store.js";
import { openSheet } from "./dialog.js";

function leftOut(total) {
  if (!store.status.regions) return `${count(total, "file")} left out`;
  return total === 1 ? "1 region or file left out" : `${number(total)} regions or files left out`;
}

export const problemRow = ([path, reason]) => h("li", {}, h("div", {}, h("bdi", {}, path), h("small", {}, reason)));

/** All of them, or those whose path fits a query. */
export async function showSkipped(query = "") {
  const [list, more] = [h("ul.rows"), button("", listMore)];
  async function listMore() {
    const start = list.children.length;
    const { problems, total } = await get("skipped", { query, start });
    if (start === list.children.length) list.append(...problems.map(problemRow));
    more.hidden = list.children.length >= total;
    fill(more.firstChild, `Show more of the ${number(total)}`);
    return total;
  }
  openSheet("medium", leftOut(await listMore()), list, more);
}

/** A line that is there while anything is left out, and opens their list. */
export function skippedNotice(signal) {
  const text = h("span");
  const element = h("button.skipped", { onclick: () => showSkipped() }, icon("attention"), text);
  function draw() {
    element.hidden = !store.status.skipped;
    const wanted = `${leftOut(store.status.skipped)}. See why`;
    if (text.textContent !== wanted) fill(text, wanted);
  }
  draw();
  on("status", draw, signal);
  return element;
}

/** The same for a search by name, with the best match spelled out. Null if there is none. */
export async function skippedMatches(query) {
  const { problems: [first], total } = await get("skipped", { query });
  const others = total > 1 ? ` And ${number(total - 1)} more.` : "";
  return first && h("button.skipped", { onclick: () => showSkipped(query) }, icon("attention"), h("span", {}, `${first[0]} was left out: ${first[1]}.${others}`));
}
