// Taking unsent answers along to a restarted fewtag. A browser keeps its storage by port, so a page
// on another port cannot find them. They travel in the address, after the #, which is never sent.

import { h } from "../dom.js";
import { store } from "../store.js";
import { ask, field } from "./dialog.js";
import { toast } from "./notices.js";

const START = "#unsent=";
const ADDRESS = /^http:\/\/(127\.0\.0\.1|localhost)(:\d+)?\/\?token=[\w-]+/;

/** `takeSaves` is called as the page leaves. */
export function askForNewAddress(takeSaves) {
  const input = h("input", { required: true, placeholder: "http://127.0.0.1:8766/?token=…" });
  ask({
    title: "Was fewtag started again?",
    fields: field("Its new address", input, "Paste it from the terminal. This tab goes there, and takes your answers along."),
    action: "Go there",
    submit() {
      const [address] = ADDRESS.exec(input.value.trim()) ?? [];
      if (!address) throw new Error("That is not an address that fewtag printed.");
      if (location.href.startsWith(address)) throw new Error("This tab is at that address already.");
      const parcel = { collection: store.collection.id, saves: takeSaves() };
      location.assign(address + START + encodeURIComponent(JSON.stringify(parcel)));
    },
  });
}

/** The saves that this page's address has brought. */
export function handedOver() {
  if (!location.hash.startsWith(START)) return [];
  const { collection, saves } = JSON.parse(decodeURIComponent(location.hash.slice(START.length)));
  history.replaceState(null, "", "#");
  if (collection === store.collection.id) return saves;
  toast("Those answers are for another folder, and were not saved here. They are kept for that folder at its earlier port.");
  return [];
}
