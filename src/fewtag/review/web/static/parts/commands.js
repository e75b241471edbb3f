// The jobs that only the terminal does, each as a command for this very folder.

import { button, h } from "../dom.js";
import { store } from "../store.js";
import { openSheet } from "./dialog.js";
import { toast } from "./notices.js";

/** FOLDER stands for the folder and its state. */
const JOBS = [
  ["Import labels from a table, or a corrected tags.csv", "tag FOLDER --labels labels.csv"],
  ["Learn from the keywords in the photos", "tag FOLDER --labels keywords"],
  ["Learn from the names of the subfolders", "tag FOLDER --labels folders"],
  ["Take an import back", "labels FOLDER --forget labels.csv"],
  ["Make a report to share", "tag FOLDER --report report.html"],
  ["Make a contact sheet of the clusters", "discover FOLDER --report clusters.html"],
  ["Score the model against labels that it has not seen", "evaluate FOLDER --truth truth.csv"],
  ["Tag a detector's boxes in place of whole images", "tag FOLDER --regions boxes.json"],
  ["Leave a subfolder out", "tag FOLDER --exclude Private"],
  ["Set every threshold for a precision of 90%", "tag FOLDER --min-precision 0.9"],
  ["Miss at most 10% of the tags, and set the unsure images aside", "tag FOLDER --min-recall 0.9 --min-precision 0.9"],
  ["Keep tagging new photos as they arrive", "tag FOLDER --watch"],
  ["Tag another folder with the downloaded model", "tag other-folder --model fewtag.model"],
  ["Tag single files with the downloaded model", "predict fewtag.model photo.jpg"],
  ["See the options that hold, and where the answers came from", "status FOLDER"],
];

export function showCommands() {
  const row = ([job, words]) => {
    const command = `fewtag ${words.replace("FOLDER", () => store.collection.arguments)}`;
    const copy = () => navigator.clipboard.writeText(command).then(() => toast("Copied."));
    return h("li", {}, h("div", {}, h("b", {}, job), h("code", {}, command)), button("Copy", copy));
  };
  const hint = "Run one in a second terminal, with your own files’ names. This page shows the answers that it brings.";
  openSheet("wide.commands", "Other jobs", h("p.hint", {}, hint), h("ul.rows", {}, JOBS.map(row)));
}
