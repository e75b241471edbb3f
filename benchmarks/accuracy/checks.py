"""The default model with parts taken away, and with unusual names and labels."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy.cases import case_of, print_header, print_row, probe_figures
from fewtag.core.records import Tag
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import UNKNOWN

FEWEST = {"corel5k": 45, "scenes": 20, "posters": 45}
MORE = {"corel5k": 450, "scenes": 200, "posters": 450}

SCENES_IN_OTHER_WORDS = {
    "German": ["Wüste", "Berge", "Meer", "Sonnenuntergang", "Bäume"],
    "Spanish": ["desierto", "montañas", "mar", "puesta de sol", "árboles"],
    "Japanese": ["砂漠", "山", "海", "夕日", "木"],
}
SCENES_DESCRIBED = [
    "sand dunes or dry, barren land",
    "mountains or rocky peaks",
    "the sea, a coast or open water",
    "the sun setting in an orange sky",
    "trees or a forest",
]
ABSENT = ["submarine", "giraffe", "wedding", "pizza", "laptop", "violin", "traffic light"]


def useless_names() -> None:
    print_header("Collection", "Labels", "Probe", "No names", "Codes", "Shuffled names")
    for name, size in MORE.items():
        case, rng = case_of(name), np.random.default_rng(0)
        m = len(case.data.tags)
        codes = case.named([f"sp_{number:03}" for number in rng.permutation(m)])
        ring, others = rng.permutation(m), np.empty(m, int)
        others[ring] = np.roll(ring, 1)
        shuffled = Names(case.names.vectors[others], case.names.background)
        maps = [case.run(case.labels(size), names).map for names in (None, codes, shuffled)]
        print_row(name, size, probe_figures(name, size).map, *maps)


def vocabularies() -> None:
    """mAP / macro F1 on the scenes, and how often tags that occur nowhere are given."""
    scenes = case_of("scenes")
    tags = scenes.data.tags
    described = [Tag(f"sp_{n}", text) for n, text in enumerate(SCENES_DESCRIBED)]
    singles = [scenes.only([tag]) for tag in tags]
    pairs = [scenes.only([tag, tags[n - 1]]) for n, tag in enumerate(tags)]
    kinds = {
        "all five tags": [(scenes, scenes.names)],
        "each tag alone": [(case, case.names) for case in singles],
        "two tags at a time": [(case, case.names) for case in pairs],
        "codes with descriptions": [(scenes, describe_names(described, scenes.data.embed))],
        **{key: [(scenes, scenes.named(words))] for key, words in SCENES_IN_OTHER_WORDS.items()},
    }
    print_header("Vocabulary", "No labels", "20 labels")
    for kind, runs in kinds.items():
        figures = (
            np.mean([case.run(case.labels(size), names) for case, names in runs], axis=0)
            for size in (0, 20)
        )
        print_row(kind, *("{:.1f} / {:.1f}".format(*each) for each in figures))

    print_header("Given to % of the scenes, with no labels", "Beside the five tags", "Alone")
    (nothing,) = scenes.labels(0)
    for word in ABSENT:
        shares = []
        for words in [*tags, word], [word]:
            evidence = replace(nothing, answers=np.zeros((0, len(words)), np.int8))
            _, given = scenes.tag(scenes.fit(evidence, scenes.named(words)))
            shares.append(f"{100 * given[:, -1].mean():.2f}")
        print_row(word, *shares)


def yeses_alone() -> None:
    """One true tag of each labelled image is kept, and the rest is unknown."""
    print_header("Collection", "Labels", "Names", "No labels", "One yes an image")
    for name, size in MORE.items():
        case, rng = case_of(name), np.random.default_rng(0)
        labels = []
        for evidence in case.labels(size):
            lots = rng.random(evidence.answers.shape) * evidence.answers
            kept = (lots == lots.max(1, keepdims=True)) & (lots > 0)
            answers = np.where(kept, 1, UNKNOWN).astype(np.int8)
            labels.append(replace(evidence, answers=answers, partial=~evidence.partial))
        figures = (case.run(each, case.names) for each in (case.labels(0), labels))
        print_row(name, size, case.cosine(), *("{:.1f} / {:.1f}".format(*f) for f in figures))
