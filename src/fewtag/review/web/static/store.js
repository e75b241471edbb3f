// What every view shares: the server's status, the tags, and news of saves.

import { get } from "./api.js";
import { alarm } from "./parts/notices.js";

const BUSY_MS = 400;
const IDLE_MS = 1200;

export const store = { collection: null, sections: [], status: null, overview: null, tags: [], groups: new Set() };
const news = new EventTarget();
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const known = { byName: new Map(), byId: new Map() };
let shownVersion;
let queue = Promise.resolve();

export const emit = (name, detail) => news.dispatchEvent(new CustomEvent(name, { detail }));

/** Listen until `signal` aborts. */
export function on(name, listener, signal) {
  news.addEventListener(name, (event) => listener(event.detail), { signal });
}

export const tagNamed = (name) => known.byName.get(name);
export const tagWithId = (id) => known.byId.get(id);

/** What to hold on to in place of a name, so that a rename is followed. A tag that is yet to be added has no id. */
export const referenceTo = (name) => ({ id: tagNamed(name)?.id, name });
export const nameOf = ({ id, name }) => tagWithId(id)?.name ?? name;

export const noun = () => (store.status.regions ? "region" : "image");

/** The tag most in need of attention, other than the one in hand. */
export function neediest(except) {
  return store.overview?.tags.find((tag) => tag.needs_attention && tag.name !== except);
}

/** Catch up with the server. Calls take turns, so that an old reply never wins. */
export function refresh() {
  queue = queue.then(fetchNews);
  return queue;
}

export async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, store.status?.idle || document.hidden ? IDLE_MS : BUSY_MS);
}

async function fetchNews() {
  try {
    const status = await get("status");
    const changed = status.items > 0 && status.version !== shownVersion;
    if (changed) {
      store.overview = await get("overview");
      store.tags = store.overview.tags.toSorted((a, b) => byName(a.name, b.name));
      store.groups = new Set(store.tags.map((tag) => tag.group).filter((group) => group != null));
      known.byName = new Map(store.tags.map((tag) => [tag.name, tag]));
      known.byId = new Map(store.tags.map((tag) => [tag.id, tag]));
      shownVersion = status.version;
    }
    store.status = status;
    // Until the model has caught up, a download would give other counts than those shown.
    document.body.dataset.settled = status.idle;
    alarm("server", status.problem && !status.nothing_readable && `Work in the background stopped: ${status.problem}.`);
    emit("status");
    if (changed) emit("tags");
  } catch (failure) {
    alarm("server", failure.message);
  }
}
