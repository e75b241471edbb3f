// The files that can be downloaded, and the ways to everything else that leaves the page.

import { get, post, request } from "../api.js";
import { count, fill, h, icon, singleClick } from "../dom.js";
import { sendAll } from "../saving.js";
import { noun, store } from "../store.js";
import { flipsLeftOut } from "../unsaved.js";
import { showCommands } from "./commands.js";
import { field, openSheet } from "./dialog.js";
import { showKeywords } from "./keywords.js";
import { toast } from "./notices.js";

/** The options of formats that can be set here. */
const FIELDS = {
  timezone: ["Time zone", { placeholder: "Europe/Madrid or +02:00" }, "For cameras that state none."],
  gap: ["Seconds between events", { type: "number", min: 0, placeholder: 60 }, "A longer pause ends an event."],
};
const KEPT_MS = 60000;

// Fetched ahead, so that the dialog opens at once and the next key cannot reach the grid behind it.
const offers = await get("downloads").catch(() => []);

export function showDownloads() {
  const [notes, changed] = [h("div.notes", { role: "status" }), {}];
  const row = (name, text, symbol, action) =>
    h("li", {}, h("button.row", { onclick: singleClick(action) }, h("div", {}, h("b", {}, name), h("small", {}, text)), icon(symbol)));
  const instead = (show) => () => (dialog.close(), show());
  const inputs = Object.entries(FIELDS).map(([name, [, attributes]]) =>
    h("input", { ...attributes, name, oninput: ({ target }) => (changed[name] = target.value) }));
  const [tags, ...others] = offers.map((offer) =>
    offer.in_place
      ? row(`${offer.file}/`, `${offer.title} It is made among the images, and not downloaded.`, "right", () => exportInPlace(offer, notes))
      : row(offer.file, offer.title, "download", () => download(offer, changed, notes)));
  const takers = offers.filter(({ options }) => options.some((name) => name in FIELDS)).map(({ file }) => file);
  const partial = () => `Encoding is still going on, so tags cover only the ${count(store.status.lines, noun())} so far.`;
  const { dialog } = openSheet("medium.downloads", "Download",
    store.status?.encoding && h("p.warning", {}, partial()),
    flipsLeftOut(),
    notes,
    h("ul.rows", {},
      tags,
      row("Keywords…", "For Lightroom, digiKam, darktable or Immich. Shows first what would change.", "right", instead(showKeywords)),
      row("Other jobs…", "Import labels, make a report, score the model, or tag another folder.", "terminal", instead(showCommands)),
      others,
    ),
    h("details", {}, h("summary.hint", {}, `Settings for ${takers.join(" and ")}`),
      h("fieldset", {}, inputs.map((input) => field(FIELDS[input.name][0], input, FIELDS[input.name][2])))),
  );
  dialog.querySelector(".row").focus();
  return get("download-options").then((values) => {
    for (const input of inputs) if (!(input.name in changed)) input.value = values[input.name] ?? "";
  });
}

async function download({ format, file }, options, notes) {
  toast(`Preparing ${file}, with your latest answers…`);
  fill(notes);
  await sendAll();
  const reply = await request(`download/${format}`, {}, options);
  const href = URL.createObjectURL(await reply.blob());
  h("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  const said = JSON.parse(reply.headers.get("Fewtag-Notes"));
  fill(notes, said.map((note) => h("p.warning", {}, note)));
  if (said.length) notes.scrollIntoView({ block: "nearest" });
  toast([`Downloaded ${file}.`, ...(notes.isConnected ? [] : said)].join(" "));
}

async function exportInPlace({ format, file }, notes) {
  toast(`Preparing ${file}, with your latest answers…`);
  fill(notes);
  await sendAll();
  const said = await post(`export/${format}`, {});
  fill(notes, said.map((note) => h("p", {}, note)));
  notes.scrollIntoView({ block: "nearest" });
  toast(notes.isConnected ? said[0] : said.join(" "));
}
