// Starts the page, and shows the view that the address names.

import { Failure, get } from "./api.js";
import { button, emptyState, fill, h, number } from "./dom.js";
import { bindKeys, keepFocusOnClicks } from "./keys.js";
import { showDownloads } from "./parts/downloads.js";
import { showHelp, showHistory } from "./parts/menus.js";
import { toast } from "./parts/notices.js";
import { mountSidebar } from "./parts/sidebar.js";
import { showSkipped } from "./parts/skipped.js";
import { current, go, linkTo, tagLink } from "./route.js";
import { redoLatest, sendAll, undoLatest } from "./saving.js";
import { keepFresh, neediest, on, store } from "./store.js";
import { outlastReloads } from "./unsaved.js";
import { VIEWS } from "./views/index.js";

const LEFTOVERS_MS = 2000;
const main = document.getElementById("main");
let shown;
let loaded = false;

function show() {
  if (store.overview && !store.tags.length && !current().view) return go(linkTo({ view: "explore" }), { replace: true });
  shown?.abort();
  shown = new AbortController();
  // A dialog that was opened while the page loaded stays open. So does the history, where a rename can be undone.
  if (loaded) for (const dialog of document.querySelectorAll("dialog:not(.history)")) dialog.close();
  loaded = Boolean(store.overview);
  const place = current();
  const view = VIEWS[Object.hasOwn(VIEWS, place.view) ? place.view : "images"];
  (store.overview ? view.draw : waitingView)(fill(main), place, shown.signal);
  const title = main.querySelector("h1")?.textContent;
  document.title = [title, store.collection.name, "fewtag"].filter(Boolean).join(" · ");
}

function waitingView(root, _place, signal) {
  const bar = h("progress", { "aria-label": "Progress" });
  const state = emptyState("Getting the first images ready", "The rest follow while you work.", bar);
  fill(root, state);
  function draw() {
    if (store.overview) return show();
    const { encoding, other_work, nothing_readable, skipped } = store.status ?? {};
    const work = encoding ?? other_work;
    if (nothing_readable && state.isConnected) {
      const why = skipped > 0 && button("See why", () => showSkipped(), { kind: "primary" });
      fill(root, emptyState("No image could be read", "Put pictures in this folder, or start fewtag on another one.", why));
    } else if (work?.total > 1) {
      Object.assign(bar, { max: work.total, value: work.done });
      fill(state.querySelector("p"), `${work.name}: ${number(work.done)} of ${number(work.total)}`);
    }
  }
  draw();
  on("status", draw, signal);
}

function stepTag(step) {
  const place = current();
  const index = store.tags.findIndex((tag) => tag.name === place.tag);
  const tag = store.tags.at(index < 0 ? Math.min(step, 0) : (index + step) % store.tags.length);
  if (tag) go(tagLink(tag.name, place.show));
}

function nextInNeed() {
  const tag = neediest(current().tag);
  if (tag) go(tagLink(tag.name));
  else toast("No other tag needs attention.");
}

addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message);
  // A request that fails is now dealt with. Anything else is a bug, and belongs in the console too.
  if (event.reason instanceof Failure) event.preventDefault();
});
store.collection = await get("collection");
store.sections = Object.entries(VIEWS).filter(([, { label }]) => label).map(([view, { label, key }]) => ({ view, label, key }));
outlastReloads();
const sidebar = mountSidebar(document.getElementById("sidebar"));
for (const id of ["sidebar", "main", "notices"]) keepFocusOnClicks(document.getElementById(id));
bindKeys({
  ...Object.fromEntries(store.sections.map(({ view, key }) => [key.toLowerCase(), () => go(linkTo({ view }))])),
  "?": showHelp,
  "/": () => go(linkTo({ view: "images", by: "typing" })),
  "[": () => stepTag(-1),
  "]": () => stepTag(1),
  t: sidebar.focusTagBox,
  n: nextInNeed,
  h: showHistory,
  d: showDownloads,
  z: undoLatest,
  "Ctrl+z": undoLatest,
  "Shift+z": redoLatest,
  "Ctrl+Shift+z": redoLatest,
});
// The first page should know of them, but a save that keeps failing must not keep it away.
const leftovers = sendAll().catch((failure) => toast(failure.message));
await Promise.race([leftovers, new Promise((resolve) => setTimeout(resolve, LEFTOVERS_MS))]);
await keepFresh();
addEventListener("hashchange", show);
show();
