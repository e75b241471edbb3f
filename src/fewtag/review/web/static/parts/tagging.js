// Changing the vocabulary: adding, renaming, merging and deleting tags.

import { post } from "../api.js";
import { count, fill, h, iconButton } from "../dom.js";
import { isGroup, isWithin } from "../groups.js";
import { current, go, linkTo, tagLink } from "../route.js";
import { editTags } from "../saving.js";
import { nameOf, referenceTo, store, tagNamed } from "../store.js";
import { flipsLeftOut } from "../unsaved.js";
import { ask, field } from "./dialog.js";
import { toast } from "./notices.js";

const TYPING_MS = 250;

/** The deleted tags that come back with this one. */
export const deletedBelow = (name) => (store.overview?.deleted ?? []).filter((other) => other !== name && isWithin(other.toLowerCase(), name.toLowerCase()));

/** Add tags, or restore deleted ones with those below them. Gives their names as they are spelled. */
export function addTags(names) {
  const below = names.filter((name) => !tagNamed(name)).flatMap(deletedBelow);
  return editTags("add", { names: [...names, ...below] });
}

/** Open the first of these tags, adding those that are new. */
export async function openTags(names) {
  if (!names.length) return;
  const [first] = names.every(tagNamed) ? names : await addTags(names);
  go(tagLink(first));
}

/** The buttons are replaced only if they differ, so that a refit never takes away the focus. */
export function drawTools(element, name) {
  const canGroup = !isGroup("") && store.tags.some((tag) => tag.name.startsWith(`${name}|`));
  const tools = [
    canGroup && iconButton("group", `Group or ungroup the tags below ${name}`, () => group(name)),
    iconButton("edit", `Rename or describe ${name}`, () => edit(name)),
    iconButton("merge", `Merge ${name} into another tag`, () => merge(name)),
    iconButton("delete", `Delete ${name}`, () => remove(name)),
  ].filter(Boolean);
  if (tools.length !== element.children.length || element.dataset.tag !== name) fill(element, tools).dataset.tag = name;
}

/** What else an edit would do, as the server finds by trying it. `describe` gives the edit. */
function preview(describe, control) {
  const element = h("p.warning", { role: "status" });
  let timer, asked;
  async function update() {
    const turn = (asked = {});
    // An edit that is refused says why when it is submitted.
    const remarks = await post("tags/preview", describe()).catch(() => "");
    if (turn === asked) fill(element, remarks || null);
  }
  control?.addEventListener("input", () => (clearTimeout(timer), (timer = setTimeout(update, TYPING_MS))));
  update();
  return element;
}

function edit(name) {
  const tag = referenceTo(name);
  const input = h("input", { value: name, required: true, dir: "auto" });
  const description = h("input", { value: tagNamed(name).description, dir: "auto" });
  const advice = "Matched in place of the name, such as “a grey wading bird with a long neck”.";
  ask({
    title: `Rename ${name}`,
    fields: [
      field("Name", input, "Write animal|bird to put one tag below another."),
      store.status.reads_text && field("Description", description, advice),
      preview(() => ({ tag: nameOf(tag), name: input.value }), input),
    ],
    action: "Save",
    submit: () => editTags("edit", { tag: nameOf(tag), name: input.value, description: description.value }),
  });
  input.select();
}

function merge(name) {
  const others = store.tags.filter((tag) => tag.name !== name);
  if (!others.length) return toast("There is no other tag to merge it into.");
  const select = h("select", {}, others.map((tag) => h("option", { value: tag.name }, tag.name)));
  const tag = referenceTo(name);
  const describe = () => ({ tag: nameOf(tag), into: nameOf(others[select.selectedIndex]) });
  ask({
    title: `Merge ${name}`,
    fields: [
      field("Into", select, "Its answers move there, but not its noes to a tag above it. A yes to either stays a yes."),
      preview(describe, select),
      flipsLeftOut([tag]),
    ],
    action: "Merge",
    async submit() {
      const into = await editTags("merge", describe());
      if (current().tag === name) go(tagLink(into));
    },
  });
}

export function group(parent) {
  const change = { tag: parent, one_of: !isGroup(parent) };
  const members = parent ? `the tags below ${parent}` : "all tags";
  ask({
    title: `Make ${members} ${change.one_of ? "one group" : "independent"}?`,
    fields: [
      h("p", {}, change.one_of
        ? "An image then gets the likeliest of them, a yes to one is a no to the rest, and Label at random takes one key for each image."
        : "An image can then have several of them, and a yes to one says nothing about the rest."),
      preview(() => change),
    ],
    action: change.one_of ? "Make one group" : "Make independent",
    submit: () => editTags("group", change),
  });
}

function remove(name) {
  const tag = tagNamed(name);
  ask({
    title: `Delete ${name}?`,
    fields: [
      h("p", {}, `It has ${count(tag.yes + tag.no, "answer")}. Answers are kept, and come back if you add the tag again.`),
      preview(() => ({ tag: nameOf(tag) })),
    ],
    action: "Delete",
    kind: "danger",
    async submit() {
      await editTags("delete", { tag: nameOf(tag) });
      if (current().tag && !tagNamed(current().tag)) go(linkTo({ view: "overview" }));
    },
  });
}
