// Saving and undoing. A save stays in the browser's storage until the server has it on disk.

import { get, post } from "./api.js";
import { button } from "./dom.js";
import { alarm, toast } from "./parts/notices.js";
import { emit, refresh, store } from "./store.js";

const RETRY_MS = [500, 1000, 2000, 4000];
const PATIENCE_MS = 15000;

const ownSaves = [];
const undone = [];
let queue = Promise.resolve();
let waiting = 0;

const prefix = () => `fewtag:${store.collection.id}:unsent:`;

/** `answers` is {image id: {tag: true, false or null}}. Resolves once they are on disk. */
export function save(answers, occasion = "chosen") {
  // The time in the token orders the saves that a later visit finds unsent.
  return send({ token: `${Date.now()}-${crypto.randomUUID()}`, answers, occasion });
}

export function sendLeftovers() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  return Promise.all(keys.sort().map((key) => send(JSON.parse(localStorage.getItem(key)))));
}

function send(body) {
  const key = prefix() + body.token;
  localStorage.setItem(key, JSON.stringify(body));
  emit("saving", ++waiting);
  return inTurn(async () => {
    try {
      const saved = await persist(body);
      ownSaves.push(saved);
      toast(`Saved. ${saved.note}`, button("Undo", () => undo(saved), { key: "Z" }));
      emit("saved", { action: saved.action, answers: body.answers });
      refresh();
      return saved.action;
    } finally {
      localStorage.removeItem(key);
      alarm("save", null);
      emit("saving", --waiting);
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

/** Take back a save: by default this tab's latest, or else anyone's. */
export function undo(saved) {
  return inTurn(async () => {
    saved ??= ownSaves.at(-1) ?? (await get("history"))[0];
    if (!saved) return toast("There is nothing to undo.");
    await post("undo", { action: saved.action });
    const place = ownSaves.findIndex((own) => own.action === saved.action);
    if (place >= 0) ownSaves.splice(place, 1);
    undone.push(saved);
    toast(`Undone. ${saved.note}`, button("Redo", redo, { key: "Shift+Z" }));
    await refresh();
    emit("reversed", saved.action);
  });
}

export function redo() {
  return inTurn(async () => {
    const saved = undone.at(-1);
    if (!saved) return toast("There is nothing to redo.");
    await post("redo", { action: saved.action });
    ownSaves.push(undone.pop());
    toast(`Saved again. ${saved.note}`);
    await refresh();
    emit("reversed", null);
  });
}

function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
