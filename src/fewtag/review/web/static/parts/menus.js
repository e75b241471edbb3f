// The dialogs that can be opened from anywhere: keys, history and downloads.

import { get, request } from "../api.js";
import { button, count, fill, h, icon } from "../dom.js";
import { bindKeys } from "../keys.js";
import { redo, sendAll, undo } from "../saving.js";
import { noun, on, store } from "../store.js";
import { openSheet } from "./dialog.js";
import { showKeywords } from "./keywords.js";
import { toast } from "./notices.js";

const KEYS = {
  "A tag’s grid": [
    ["← ↑ ↓ →", "Move"],
    ["Space", "Flip between yes and no"],
    ["Shift+→", "Give the next ones the same"],
    ["X", "Not sure: give no answer"],
    ["A", "All yes"],
    ["Shift+A", "All no"],
    ["Enter", "Confirm the page"],
    ["K", "Skip the page"],
    ["V", "Enlarge"],
    ["E", "Zoom to the evidence"],
    ["S", "Open a burst"],
    ["1–6", "Change the view"],
    ["− +", "Smaller or larger pictures"],
  ],
  "One image": [
    ["← →", "Previous or next"],
    ["1–9", "Yes to that tag"],
    ["Shift+1–9", "No to that tag"],
    ["↑ ↓", "Another tag’s evidence"],
    ["P", "Point at the evidence shown"],
    ["T", "Type a tag"],
    ["Enter", "Confirm, and go on"],
    ["F", "Find images like it"],
    [", .", "A clip’s frames"],
    ["Space", "Play through them"],
    ["W", "A region’s whole photo"],
  ],
  "Search results": [
    ["Space", "Select"],
    ["Shift+→", "Select a range"],
    ["A", "Select all"],
    ["T", "Tag the selection"],
    ["E", "Zoom to the match"],
    ["B", "Show better matches"],
    ["Enter", "Enlarge"],
  ],
  Anywhere: [
    ["T", "Find or add a tag"],
    ["[ ]", "Previous or next tag"],
    ["N", "The tag most in need"],
    ["/", "Search"],
    ["I", "Images"],
    ["O", "Overview"],
    ["R", "Label at random"],
    ["Z", "Undo"],
    ["Shift+Z", "Redo"],
    ["H", "History"],
    ["D", "Download"],
    ["Esc", "Close"],
  ],
};

// Fetched ahead, so that the dialog opens at once and the next key cannot reach the grid behind it.
const offers = await get("download/list").catch(() => []);

export function showHelp() {
  const groups = Object.entries(KEYS).map(([title, keys]) =>
    h("section", {}, h("h3", {}, title), h("dl", {}, keys.map(([names, meaning]) =>
      h("div", {}, h("dt", {}, names.split(" ").map((name) => h("kbd", {}, name))), h("dd", {}, meaning)),
    ))),
  );
  const { dialog, signal } = openSheet("help", "Keys", h("div.columns", {}, groups));
  bindKeys({ "?": () => dialog.close() }, signal, dialog);
}

export function showHistory() {
  const list = h("ol.rows");
  const { dialog, content, signal } = openSheet("medium", "History", list);
  async function draw() {
    const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
    const changes = (await get("history", { undone: true })).map(({ action, note, remarks, time, undone }) =>
      h(undone ? "li.undone" : "li", {},
        h("div", {},
          h("bdi", {}, note || "Answers from a program"),
          h("small", {}, [when.format(1000 * time), undone && "Undone", remarks].filter(Boolean).join(" · ")),
        ),
        undone ? button("Redo", () => redo(action)) : button("Undo", () => undo(action)),
      ));
    fill(list, changes.length ? changes : h("li.hint", {}, "Nothing has been changed here yet."));
    content.focus();
  }
  on("tags", draw, signal);
  bindKeys({ z: undo, "Shift+z": redo, h: () => dialog.close() }, signal, dialog);
  return draw();
}

export function showDownloads() {
  const row = (name, text, symbol, onclick) =>
    h("li", {}, h("button.row", { onclick }, h("div", {}, h("b", {}, name), h("small", {}, text)), icon(symbol)));
  const rows = [
    offers.map(({ format, file, title }) => row(file, title, "download", () => download(format, file))),
    row("Keywords…", "For Lightroom, digiKam, darktable or Immich. Shows first what would change.", "right", () => (dialog.close(), showKeywords())),
  ];
  const partial = () => `Encoding is still going on, so tags cover only the ${count(store.status.lines, noun())} so far.`;
  const { dialog } = openSheet("medium", "Download",
    store.status?.encoding && h("p.warning", {}, partial()),
    h("ul.rows", {}, rows),
  );
  dialog.querySelector(".row").focus();
}

async function download(format, name) {
  toast(`Preparing ${name}, with your latest answers…`);
  await sendAll();
  const href = URL.createObjectURL(await (await request(`download/${format}`)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  toast(`Downloaded ${name}.`);
}
