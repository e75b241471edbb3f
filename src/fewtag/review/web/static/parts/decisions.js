// The overview's last step: what the thresholds promise, and how many of each tag each folder holds.

import { get } from "../api.js";
import { button, count, fill, h, number, styled, tagName } from "../dom.js";
import { go, linkTo } from "../route.js";
import { noun, on, store } from "../store.js";

export function promiseNotice(signal) {
  const [element, text] = [h("section.card.promise"), h("div")];
  const onward = button("", () => go(linkTo({ view: "unsure" })), { key: "U" });
  fill(element, h("h2", {}, "What the thresholds promise"), text, onward);
  function draw() {
    const { promise, unsure } = store.overview;
    fill(text, promise.map((statement) => h("p", {}, statement)));
    fill(onward.firstChild, `Look at ${count(unsure, `unsure ${noun()}`)}`);
    [element.hidden, onward.hidden] = [!promise.length, !unsure];
  }
  draw();
  on("tags", draw, signal);
  return element;
}

export function countsPlot(signal) {
  const element = h("section.counts", { hidden: true });
  let asked;
  // Counting scores every image, so it waits until the model has settled.
  async function update() {
    const { idle, version } = store.status;
    element.ariaBusy = version !== element.dataset.version;
    if (!idle || version === asked) return;
    asked = version;
    const counts = await get("counts").catch(() => (asked = null));
    if (!counts || version !== asked) return;
    const { folders, basis } = counts;
    element.hidden = !folders.length;
    element.dataset.version = version;
    element.ariaBusy = false;
    if (element.hidden) return;
    fill(element,
      h("h2", {}, "How many of each"),
      h("p", {}, `Estimates of the true numbers, with 95% intervals. A bar is the share of its folder. ${basis}`),
      h("div", { tabindex: 0, role: "group", "aria-label": "Counts by folder" }, plot(folders)),
    );
  }
  update();
  on("status", update, signal);
  return element;
}

/** A grid of its own, since the overview's rules for tables are made for the table of tags. */
function plot(folders) {
  const top = Math.max(0.01, ...folders.flat().map((one) => one.high / one.images));
  const line = (...cells) => h("div", { role: "row" }, cells);
  const heading = ([{ folder, images }]) =>
    h("span", { role: "columnheader", title: folder }, folder === "." ? "In no subfolder" : folder || "All", h("small", {}, count(images, "image")));
  function cell({ count: expected, low, high, images }) {
    const [value, from, to] = [expected, low, high].map((one) => one / images / top);
    const bar = styled(h("span.share"), { "--value": value, "--low": from, "--high": to });
    return h("span", { role: "cell" }, bar, number(Math.round(expected)), low < high && h("small", {}, ` (${number(low)}–${number(high)})`));
  }
  const rows = folders[0].map(({ tag }, at) => line(h("span", { role: "rowheader", title: tag }, tagName(tag)), folders.map((its) => cell(its[at]))));
  const grid = h("div.plot", { role: "table" }, line(h("span", { role: "columnheader" }, "Tag"), folders.map(heading)), rows);
  return styled(grid, { "--folders": folders.length });
}
