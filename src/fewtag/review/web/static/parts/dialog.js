// Modal dialogs. The browser traps the focus in them, and gives it back.

import { button, fill, h, iconButton } from "../dom.js";
import { focusView } from "../keys.js";
import { raiseNotices } from "./notices.js";

/** Show an empty dialog. `signal` aborts when it closes. */
export function openDialog(kind, label) {
  const dialog = h(`dialog.${kind}`, { "aria-label": label });
  const opener = document.activeElement;
  const closed = new AbortController();
  dialog.addEventListener("close", () => {
    dialog.remove();
    raiseNotices();
    // What had the focus may be gone, as a row is once its tag is merged.
    if (!opener.isConnected && !document.querySelector("dialog[open]")) focusView();
    closed.abort();
  });
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  const content = h("div.content", { tabindex: -1 });
  document.body.append(fill(dialog, content));
  dialog.showModal();
  raiseNotices();
  return { dialog, content, signal: closed.signal };
}

/** A dialog with a title and a close button. */
export function openSheet(kind, title, ...children) {
  const opened = openDialog(`sheet.${kind}`, title);
  const close = iconButton("no", "Close", () => opened.dialog.close());
  fill(opened.content, h("header", {}, h("h2", {}, title), close), children);
  return opened;
}

export const field = (label, control, hint) => h("label.field", {}, label, control, hint && h("small", {}, hint));

/** A form that stays open, with the reason, if `submit` fails. */
export function ask({ title, fields, action, kind = "primary", submit }) {
  const error = h("p.error", { role: "alert" });
  const cancel = button("Cancel", () => dialog.close());
  const agree = h(`button.button.${kind}`, {}, action);
  const actions = h("div.actions", {}, cancel, agree);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (agree.ariaDisabled) return;
    agree.ariaDisabled = true;
    try {
      await submit();
      dialog.close();
    } catch (failure) {
      fill(error, failure.message);
      agree.ariaDisabled = null;
    }
  };
  const { dialog } = openSheet("narrow", title, h("form", { onsubmit }, fields, error, actions));
  (dialog.querySelector("input, select") ?? (kind === "danger" ? cancel : agree)).focus();
}
