// One ordered queue of saves, edits and undos. A save stays in the browser's storage until the server
// has it on disk, however long that takes. Anything else is done promptly or refused, so it never comes as a surprise.
// The history is the server's alone, so it is the same in every tab and after a reload.

import { Failure, post } from "./api.js";
import { button } from "./dom.js";
import { askForNewAddress, handedOver } from "./parts/handover.js";
import { alarm, toast } from "./parts/notices.js";
import { emit, refresh, store, tagNamed } from "./store.js";
import { bringBackUnsaved, markAsSending, takeBackUnsaved } from "./unsaved.js";

const RETRY_MS = [500, 1000, 2000, 4000];
const PATIENCE_MS = 15000;
const LONGEST_WAIT_MS = 5000;
const NOTICEABLE_MS = 300;

const sending = new Set();
/** For each edit or undo that waits for its turn, the function that gives it up. */
const waiting = new Set();
let queue = Promise.resolve();
let isStalled = false;
let isHandingOver = false;
let retryNow;

const prefix = () => `fewtag:${store.collection.id}:unsent:`;
const unsentKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix())).sort();
const unsent = (key) => JSON.parse(localStorage.getItem(key));

/** `answers` is {image id: {tag name: true, false or null}}. Resolves to the save's id once they are on disk.
 * Only a name that was `typed` can become a new tag. `pointers` is {image id: {tag name: area}}. */
export function save(answers, { occasion = "chosen", typed = [], pointers } = {}) {
  const token = `${Date.now()}-${crypto.randomUUID()}`;
  const names = [...new Set(Object.values(answers).flatMap(Object.keys))];
  // By the time that the save arrives, a name may belong to another tag.
  const tag_ids = Object.fromEntries(names.filter(tagNamed).map((name) => [name, tagNamed(name).id]));
  return send({ token, answers, tag_ids, occasion, pointers, new_tags: typed.filter((name) => !tagNamed(name)) });
}

/** Send what earlier visits and other tabs have left unsent. Resolves once nothing is waiting. */
export async function sendAll() {
  for (const body of handedOver()) localStorage.setItem(prefix() + body.token, JSON.stringify(body));
  const left = unsentKeys().filter((key) => !sending.has(key));
  await Promise.all([queue, ...left.map((key) => send(unsent(key)))]);
}

function send(body) {
  const key = prefix() + body.token;
  localStorage.setItem(key, JSON.stringify(body));
  const ids = new Map(Object.entries(body.tag_ids ?? {}));
  const answers = Object.entries(body.answers).flatMap(([image, tags]) =>
    Object.entries(tags).filter(([name]) => ids.has(name)).map(([name, value]) => [ids.get(name), image, value]));
  const marks = markAsSending(answers);
  emit("change");
  emit("saving", sending.add(key).size);
  return inTurn(async () => {
    let reply;
    try {
      // The token starts with the time, by which a save that comes late gives way to newer ones.
      reply = await persist(key, { ...body, given_at: parseInt(body.token) / 1000 });
      const { action, note, remarks } = reply;
      if (action) toast(`Saved. ${note}. ${remarks}`.trim(), undoButton(action));
      else toast(reply.elsewhere ? "Another tab has sent these answers." : `Nothing was saved. ${remarks}`);
      if (action) emit("saved", { action, answers, earlier: marks.earlier });
      refresh();
      return action;
    } finally {
      localStorage.removeItem(key);
      marks.end(Boolean(reply));
      isStalled = false;
      alarm("save", null);
      sending.delete(key);
      emit("saving", sending.size);
    }
  });
}

async function persist(key, body) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await post("answers", body, AbortSignal.timeout(PATIENCE_MS));
    } catch (failure) {
      if (failure.status === 400) throw failure;
      if (!localStorage.getItem(key)) return { elsewhere: true };
      isStalled = true;
      for (const giveUp of waiting) giveUp();
      await pauseAfter(failure, RETRY_MS[attempt] ?? RETRY_MS.at(-1));
    }
  }
}

function pauseAfter(failure, milliseconds) {
  const ended = new AbortController();
  return new Promise((retry) => {
    const message = `Not saved yet. ${failure.message} Your answers are kept in this tab, and will be sent again.`;
    const moved = () => askForNewAddress(() => ((isHandingOver = true), unsentKeys().map(unsent)));
    alarm("save", message, [button("Try now", () => retryNow()), failure.status < 500 && button("New address…", moved)]);
    setTimeout((retryNow = retry), milliseconds);
    addEventListener("storage", ({ key, newValue }) => sending.has(key) && !newValue && retry(), { signal: ended.signal });
  }).finally(() => ended.abort());
}

/** Edit the tags, and say what the history then holds. Gives the reply. */
export function editTags(route, body) {
  return promptly(async () => {
    await refresh();
    const before = store.status.last_save;
    const reply = await post(`tags/${route}`, body);
    await refresh();
    const { last_save, last_change } = store.status;
    if (last_save !== before) emit("change"), toast(last_change, undoButton(last_save));
    return reply;
  });
}

const undoButton = (action) => button("Undo", () => undo(action), { key: "Z" });
const redoButton = (action) => button("Redo", () => redo(action), { key: "Shift+Z" });

/** Take back a change in the history: by default the top one. Resolves to its id, if it was undone. */
export const undo = (action) => reverse("undo", action, redoButton);
export const redo = (action) => reverse("redo", action, undoButton);

/** What Z and the sidebar's buttons do: unsaved work on the screen comes before the history. */
export const undoLatest = () => takeBackUnsaved() || undo();
export const redoLatest = () => bringBackUnsaved() || redo();

async function reverse(route, wanted, opposite) {
  // Someone who sees nothing happen presses again, and means the same save.
  if (sending.size && waiting.size) return toast(`Waiting for the last save, to ${route} once.`);
  const slow = setTimeout(toast, NOTICEABLE_MS, `Waiting to ${route}…`);
  try {
    return await promptly(async () => {
      const { action, message } = await post(route, { action: wanted }, AbortSignal.timeout(PATIENCE_MS));
      clearTimeout(slow);
      toast(message, action && opposite(action));
      await refresh();
      if (action) emit("reversed", { action, undone: route === "undo" });
      return action;
    });
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    clearTimeout(slow);
    toast(`Could not ${route}. ${failure.message}`);
  }
}

function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

/** In turn, but never behind a save that is failing, nor after a long wait. */
function promptly(work) {
  return new Promise((resolve, reject) => {
    const giveUp = () => waiting.delete(giveUp) && reject(new Failure("Your last change has not reached fewtag yet. Try again once it has.", 0));
    waiting.add(giveUp);
    if (isStalled) return giveUp();
    setTimeout(giveUp, LONGEST_WAIT_MS);
    inTurn(() => waiting.delete(giveUp) && work().then(resolve, reject));
  });
}

addEventListener("beforeunload", (event) => sending.size && !isHandingOver && event.preventDefault());
