// How good the tags are, and what to do next.

import { answered, button, count, emptyState, fill, h, icon, number, percent, styled, tagName } from "../dom.js";
import { isGroup } from "../groups.js";
import { focusView, pastClick } from "../keys.js";
import { countsPlot, promiseNotice } from "../parts/decisions.js";
import { showDownloads } from "../parts/downloads.js";
import { roundsCard } from "../parts/rounds.js";
import { skippedNotice } from "../parts/skipped.js";
import { addTags, deletedBelow, drawTools, group } from "../parts/tagging.js";
import { go, linkTo, tagLink } from "../route.js";
import { neediest, noun, on, store } from "../store.js";
import { RANDOM_GOAL } from "./random.js";

const FIRST_ROWS = 300;
const rate = (tag, name) => tag[name]?.value ?? tag[`agreed_${name}`] ?? 2;

/** Heading, what it means, and how to sort by it. The tags arrive sorted by their need. */
const COLUMNS = [
  ["Tag", "", (a, b) => a.name.localeCompare(b.name)],
  ["Tagged", "By people or by the model", (a, b) => b.given - a.given],
  ["Yes", "Answers", (a, b) => b.yes - a.yes],
  ["No", "Answers", (a, b) => b.no - a.no],
  ["Precision", "How many of the images given the tag deserve it", (a, b) => rate(a, "precision") - rate(b, "precision")],
  ["Recall", "How many of the images that deserve the tag get it", (a, b) => rate(a, "recall") - rate(b, "recall")],
  ["Threshold", "The probability from which the tag is given", (a, b) => b.threshold - a.threshold],
  ["State", "Most in need of attention first", () => 0],
];

export function overviewView(root, _place, signal) {
  const download = button("Download", showDownloads, { key: "D", symbol: "download" });
  const title = h("div.title", {}, h("h1", {}, "Overview"), h("p.figures", {}, "How far each tag can be trusted"));
  const [cards, table, deleted] = [summary(), tagTable(), h("details.deleted")];
  const body = h("div.body.scrolling.overview", { tabindex: -1 }, skippedNotice(signal), cards.element, roundsCard(signal), promiseNotice(signal), table.element, countsPlot(signal), deleted);
  fill(root, h("header.bar", {}, title, download), body);
  function draw() {
    const names = store.overview.deleted;
    const restore = (name) => button("Restore", () => addTags([name]));
    const remark = (below) => below.length > 0 && h("small", {}, `With ${count(below.length, "tag")} below it`);
    const focused = document.activeElement;
    cards.draw();
    table.draw();
    deleted.hidden = !names.length;
    fill(deleted,
      h("summary", {}, count(names.length, "deleted tag")),
      h("ul.rows", {}, names.map((name) => h("li", {}, h("div", {}, tagName(name), remark(deletedBelow(name))), restore(name)))),
    );
    // Moving a row takes the focus from it.
    if (focused !== document.activeElement) focused.isConnected ? focused.focus({ preventScroll: true }) : focusView();
  }
  draw();
  on("tags", () => pastClick().then(() => signal.aborted || draw()), signal);
  body.focus();
}

function summary() {
  const parts = [0, 1, 2].map(() => h("div"));
  const onward = button("Review it", () => go(tagLink(neediest().name)), { kind: "primary", key: "N" });
  const sample = button("Label at random", () => go(linkTo({ view: "random" })), { key: "R" });
  const single = button("", () => group(""), { symbol: "group" });
  const card = (label, ...content) => h("section.card", {}, h("h2", {}, label), content);
  const element = h("div.cards", {},
    card("Collection", parts[0], single),
    card("Quality", parts[1], sample),
    card("Needs attention next", parts[2], onward),
  );
  function draw() {
    const { labelled, random, random_unfinished, estimate, agreement, basis } = store.overview;
    const drawn = random + random_unfinished;
    const [next, { lines, copies }] = [neediest(), store.status];
    fill(parts[0],
      h("p.big", {}, number(lines), h("small", {}, `${noun()}s`)),
      copies > 0 && h("p", {}, `${number(lines - copies)} differ. A copy shares its original’s answers, and has its own line in a download.`),
      h("p", {}, `${count(store.tags.length, "tag")}. ${number(labelled)} ${noun()}s have an answer, ${number(drawn)} of them drawn at random.`),
    );
    fill(parts[1],
      estimate
        ? h("p.big", {}, percent(estimate.value), h("small", {}, `micro F1, likely ${percent(estimate.low)} to ${percent(estimate.high)}`))
        : agreement != null
          ? h("p.big", {}, percent(agreement), h("small", {}, "agreement with your labels"))
          : h("p.big", {}, "Not known yet"),
      h("p", {}, basis),
      estimate && agreement != null && h("p", {}, `The agreement with all your labels is ${percent(agreement)}.`),
    );
    fill(parts[2],
      h("p.big", {}, tagName(next?.name ?? "Nothing")),
      h("p", {}, next ? `${next.advice}. ${answered(next)}.` : "No tag is known to be weak."),
    );
    single.hidden = store.tags.length < 2;
    fill(single.lastChild, isGroup("") ? "Allow several tags…" : "One tag for each image…");
    onward.hidden = !next;
    sample.hidden = !store.tags.length;
    sample.classList.toggle("primary", !next && drawn < RANDOM_GOAL);
  }
  return { element, draw };
}

function tagTable() {
  const rows = new Map();
  const body = h("tbody");
  let sorting = COLUMNS.length - 1;
  let limit = FIRST_ROWS;
  const headings = COLUMNS.map(([label, title], column) => {
    const onclick = () => ((sorting = column), draw());
    return h("th", { scope: "col" }, h("button", { title, onclick }, label));
  });
  const more = button("Show all tags", () => ((limit = Infinity), draw()));
  const table = h("table", {}, h("thead", {}, h("tr", {}, headings, h("th", { "aria-label": "Actions" }))), body);
  const none = emptyState("No tags yet", "Press T, and type what you want to find.");

  function draw() {
    const tags = store.overview.tags.toSorted(COLUMNS[sorting][2]);
    headings.forEach((heading, column) => (heading.ariaSort = column === sorting ? "other" : null));
    const wanted = tags.slice(0, limit).map((tag) => fillRow(rows.get(tag.id) ?? rows.set(tag.id, newRow()).get(tag.id), tag));
    if (wanted.length !== body.children.length || wanted.some((row, at) => row !== body.children[at])) fill(body, wanted);
    [table.hidden, none.hidden, more.hidden] = [!tags.length, tags.length > 0, tags.length <= limit];
  }
  return { element: h("div", {}, table, none, more), draw };
}

function newRow() {
  return h("tr", {},
    h("th", { scope: "row" }, h("a")),
    COLUMNS.slice(1, 6).map(([label]) => h("td", { "data-label": label })),
    h("td", { "data-label": "Threshold" }, h("a")),
    h("td"),
    h("td", {}, h("div.tools")),
  );
}

function fillRow(row, tag) {
  const [name, given, yes, no, precision, recall, threshold, state, actions] = row.cells;
  Object.assign(fill(name.firstChild, tagName(tag.name)), { href: tagLink(tag.name), title: tag.name });
  Object.assign(threshold.firstChild, { href: tagLink(tag.name, "threshold"), title: `Set the threshold of ${tag.name}` });
  drawTools(actions.firstChild, tag.name);
  fill(given, h("span.given", {}, tag.given == null ? "–" : number(tag.given)));
  fill(yes, number(tag.yes));
  fill(no, number(tag.no));
  fill(precision, range(tag.precision, tag.agreed_precision, tag.lacking));
  fill(recall, range(tag.recall, tag.agreed_recall, tag.lacking));
  const from = tag.threshold == null ? "–" : tag.threshold > 1 ? "never" : percent(tag.threshold);
  fill(threshold.firstChild, tag.own_threshold && icon("edit"), tag.group != null && tag.threshold === 0 ? "likeliest" : from);
  const symbol = tag.needs_attention ? "attention" : tag.advice === "Good" ? "yes" : "mixed";
  fill(state, h(`span.advice.${symbol}`, {}, icon(symbol), tag.advice));
  return row;
}

function range(interval, agreed, lacking) {
  if (!interval && agreed == null) return h("small.unknown", {}, `needs ${lacking}`);
  const title = "Cross-validated. Images that are unlike your labels may fare otherwise.";
  if (!interval) return h("span.rate", { title }, h("span", {}, percent(agreed)), h("small.unknown", {}, "on your labels"));
  const { value, low, high } = interval;
  const bounds = `likely ${percent(low)} to ${percent(high)}`;
  const bar = styled(h("span.range"), { "--value": value, "--low": low, "--high": high });
  const ends = h("small", {}, `${Math.round(100 * low)}–${Math.round(100 * high)}`);
  return h("span.rate", { title: bounds }, h("span", {}, percent(value)), h("span.interval", { role: "img", "aria-label": bounds }, bar, ends));
}
