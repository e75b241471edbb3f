// Saving and undoing. A save stays in the browser's storage until the server has it on disk.
// The history is the server's alone, so it is the same in every tab and after a reload.

import { post } from "./api.js";
import { button } from "./dom.js";
import { alarm, toast } from "./parts/notices.js";
import { emit, refresh, store, tagNamed } from "./store.js";

const RETRY_MS = [500, 1000, 2000, 4000];
const PATIENCE_MS = 15000;

const sending = new Set();
let queue = Promise.resolve();

const prefix = () => `fewtag:${store.collection.id}:unsent:`;

/** `answers` is {image id: {tag: true, false or null}}. Resolves once they are on disk.
 * Only a name that was `typed` can become a new tag. `pointers` is {image id: {tag: area}}. */
export function save(answers, { occasion = "chosen", typed = [], pointers } = {}) {
  const token = `${Date.now()}-${crypto.randomUUID()}`;
  return send({ token, answers, occasion, pointers, new_tags: typed.filter((name) => !tagNamed(name)) });
}

/** Send what earlier visits and other tabs have left unsent. Resolves once nothing is waiting. */
export async function sendAll() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()) && !sending.has(key));
  await Promise.all([queue, ...keys.sort().map((key) => send(JSON.parse(localStorage.getItem(key))))]);
}

function send(body) {
  const key = prefix() + body.token;
  localStorage.setItem(key, JSON.stringify(body));
  emit("saving", sending.add(key).size);
  return inTurn(async () => {
    try {
      // The token starts with the time, by which a save that comes late gives way to newer ones.
      const { action, note, remarks } = await persist({ ...body, given_at: parseInt(body.token) / 1000 });
      if (action) toast(`Saved. ${note}. ${remarks}`.trim(), undoButton(action));
      else toast(`Nothing was saved. ${remarks}`);
      emit("saved", { action, answers: body.answers });
      refresh();
      return action;
    } finally {
      localStorage.removeItem(key);
      alarm("save", null);
      sending.delete(key);
      emit("saving", sending.size);
    }
  });
}

async function persist(body) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await post("answers", body, AbortSignal.timeout(PATIENCE_MS));
    } catch (failure) {
      if (failure.status === 400) throw failure;
      await new Promise((retry) => {
        const message = `Not saved yet. ${failure.message} Your answers are kept and will be sent again.`;
        alarm("save", message, button("Try now", retry));
        setTimeout(retry, RETRY_MS[attempt] ?? RETRY_MS.at(-1));
      });
    }
  }
}

/** Edit the tags, after any saves that wait, and say what the history then holds. Gives the reply. */
export function editTags(route, body) {
  return inTurn(async () => {
    await refresh();
    const before = store.status.last_save;
    const reply = await post(`tags/${route}`, body);
    await refresh();
    const { last_save, last_change } = store.status;
    if (last_save !== before) toast(last_change, undoButton(last_save));
    return reply;
  });
}

const undoButton = (action) => button("Undo", () => undo(action), { key: "Z" });

/** Take back a change: by default the latest. */
export const undo = (action) => reverse("undo", action, (undone) => button("Redo", () => redo(undone), { key: "Shift+Z" }));
export const redo = (action) => reverse("redo", action, undoButton);

function reverse(route, wanted, opposite) {
  return inTurn(async () => {
    const { action, message } = await post(route, { action: wanted });
    toast(message, action && opposite(action));
    await refresh();
    if (action) emit("reversed", route === "undo" ? action : null);
  });
}

function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

addEventListener("beforeunload", (event) => sending.size && event.preventDefault());
