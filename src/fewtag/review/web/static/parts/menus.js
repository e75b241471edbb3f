// The list of keys, and the history.

import { get } from "../api.js";
import { button, fill, h } from "../dom.js";
import { bindKeys, pastClick } from "../keys.js";
import { redo, undo } from "../saving.js";
import { on, store } from "../store.js";
import { openSheet } from "./dialog.js";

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
    ["J", "The previous page of answers"],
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
    [", .", "A clip’s frames, or a file’s pages"],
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
    ["G", "In Unusual: normal, with no tag"],
    ["Enter", "Enlarge"],
  ],
  Explore: [
    ["Enter", "Open a cluster, or save its name"],
    ["Space", "Leave out a stray"],
    ["T", "Type the name"],
    ["J K", "Previous or more pictures"],
    ["S", "Split the cluster"],
    ["M", "To the map, or back"],
    ["− + 0", "Zoom, or show all"],
    ["C", "Other colours"],
    ["L", "Lasso"],
    ["Space", "On the map, a corner of the lasso"],
    ["Enter", "On the map, select"],
  ],
  Anywhere: [
    ["T", "Find or add a tag"],
    ["[ ]", "Previous or next tag"],
    ["N", "The tag most in need"],
    ["/", "Search"],
    ["Z", "Undo"],
    ["Shift+Z", "Redo"],
    ["H", "History"],
    ["D", "Download"],
    ["Esc", "Close"],
  ],
};

export function showHelp() {
  const Anywhere = [...store.sections.map(({ key, label }) => [key, label]), ...KEYS.Anywhere];
  const groups = Object.entries({ ...KEYS, Anywhere }).map(([title, keys]) =>
    h("section", {}, h("h3", {}, title), h("dl", {}, keys.map(([names, meaning]) =>
      h("div", {}, h("dt", {}, names.split(" ").map((name) => h("kbd", {}, name))), h("dd", {}, meaning)),
    ))),
  );
  const { dialog, signal } = openSheet("help", "Keys", h("div.columns", {}, groups));
  bindKeys({ "?": () => dialog.close() }, signal, dialog);
}

export function showHistory() {
  const list = h("ol.rows");
  const { dialog, content, signal } = openSheet("medium.history", "History", list);
  async function draw() {
    const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
    const changes = (await get("history", { undone: true })).map(({ action, note, remarks, time, undone }) =>
      h(undone ? "li.undone" : "li", { "data-action": action },
        h("div", {},
          h("bdi", {}, note || "Answers from a program"),
          h("small", {}, [when.format(1000 * time), undone && "Undone", remarks].filter(Boolean).join(" · ")),
        ),
        undone ? button("Redo", () => redo(action)) : button("Undo", () => undo(action)),
      ));
    await pastClick();
    const focused = document.activeElement.closest("[data-action]")?.dataset.action;
    fill(list, changes.length ? changes : h("li.hint", {}, "Nothing has been changed here yet."));
    list.querySelector(`[data-action="${focused}"] button`)?.focus();
  }
  on("tags", draw, signal);
  bindKeys({ z: undo, "Shift+z": redo, h: () => dialog.close() }, signal, dialog);
  content.focus();
  return draw();
}
