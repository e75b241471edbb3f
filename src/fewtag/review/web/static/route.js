// Where the person is, kept in the address so that Back and reloading work.

import { tagNamed } from "./store.js";

export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const linkTo = (place) => `#${new URLSearchParams(place)}`;
/** The id finds the tag again after a rename. */
export const tagLink = (tag, show = "teach") => linkTo({ view: "tag", tag, id: tagNamed(tag)?.id ?? "", show });

/** The dialog that has an entry of its own in the browser's history. */
let overlay = null;
/** Pending while the browser steps back out of such an entry. */
let leaving = null;

export function go(link, { replace = false } = {}) {
  if (leaving) return leaving.then(() => go(link, { replace }));
  if (location.hash === link) return dispatchEvent(new HashChangeEvent("hashchange"));
  const takesItsPlace = replace || overlay;
  overlay = null;
  if (takesItsPlace) location.replace(link);
  else location.hash = link;
}

/** Names this entry of the browser's history, so that a view can be as it was after Back. */
export function visit() {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  return history.state;
}

/** Let Back close a dialog. `signal` aborts when it closes. */
export async function closeOnBack(dialog, signal) {
  await leaving;
  if (signal.aborted) return;
  history.pushState(visit(), "");
  overlay = dialog;
  addEventListener("popstate", () => ((overlay = null), dialog.close()), { signal });
  signal.addEventListener("abort", () => {
    if (overlay !== dialog) return;
    overlay = null;
    leaving = new Promise((left) => addEventListener("popstate", () => left((leaving = null)), { once: true }));
    history.back();
  });
}
