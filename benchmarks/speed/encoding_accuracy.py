"""What speed costs: fewtag's vectors and tagging against transformers' float32, on Corel5k.

    python -m benchmarks.speed.encoding_accuracy [--encoders NAME...]

Float32 is slow, so only the three draws of 45 labels and the 499 test images are encoded, and
only the commonest words' names. The default method runs at its usual settings, untuned.
"""

import argparse
import hashlib
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.common import RESULTS, load
from fewtag.core.progress import Progress
from fewtag.core.records import Tag
from fewtag.encode.registry import open_encoder
from fewtag.images.decode import decode
from fewtag.learn.default.fitting import fit_whole
from fewtag.learn.evaluation.metrics import measure
from fewtag.learn.names import Names, describe_names
from fewtag.learn.records import Evidence
from fewtag.learn.space import unit_rows
from fewtag.learn.summary import summarise

COMMON_WORDS = 50


class Trial(NamedTuple):
    """Which rows are labelled in each draw, which words count, and their names if any."""

    draws: list[np.ndarray]
    words: np.ndarray
    names: Names | None


def kept(what, compute, inputs):
    """These vectors take minutes, so they are kept for the next run."""
    digest = hashlib.sha256("\n".join(map(str, inputs)).encode()).hexdigest()[:12]
    path = RESULTS / f"encoding-{what}-{digest}.npy"
    if not path.exists():
        np.save(path, compute(inputs))
    return np.load(path)


@cache
def peer():
    from benchmarks.speed.encoding_peer import Peer

    return Peer("siglip2")


def vectors_of(name, files):
    encoder = open_encoder(name, device="cpu", progress=Progress())

    def encode(files):
        pictures = (decode(file.read_bytes(), file.name, encoder.side) for file in files)
        return np.concatenate([encoder.encode([picture.image]) for picture in pictures])

    return kept(encoder.key, encode, files).astype(np.float16)


def print_cosines(what, a, b):
    found = (unit_rows(a) * unit_rows(b)).sum(axis=1)
    print(f"{what}, {len(found)}: mean cosine {found.mean():.4f}, lowest {found.min():.4f}")


def mean_average_precisions(vectors, summary, truth, is_test, trial):
    truth, scores = truth[:, trial.words].astype(np.int8), []
    for rows in trial.draws:
        yes, no = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        labelled = vectors[rows].astype(np.float32)
        evidence = Evidence(labelled, truth[rows], np.arange(len(rows)), yes, no, no)
        scorer = fit_whole(evidence, summary, trial.names, seed=0, validate=False).scorer
        probabilities = scorer.probabilities(vectors[is_test])
        scores.append(100 * measure(truth[is_test], probabilities, probabilities > 0.5).map)
    return np.array(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoders", nargs="*", default=[], help="others to compare")
    others, corel = parser.parse_args().encoders, load("corel5k")
    labelled = np.unique(corel.draws(45))
    rows = np.concatenate([labelled, np.flatnonzero(corel.is_test)])
    draws = [np.searchsorted(labelled, draw) for draw in corel.draws(45)]
    files = [corel.folder / "images" / corel.paths[row] for row in rows]
    words = np.argsort(-corel.truth[~corel.is_test].sum(axis=0), kind="stable")
    common = words[:COMMON_WORDS]

    def names_of(chosen, embed):
        return describe_names([Tag(corel.tags[word]) for word in chosen], embed)

    all_names, common_names = names_of(words, corel.embed), names_of(common, corel.embed)
    exact_names = names_of(common, lambda x: kept("float32", lambda x: peer().encode_texts(x), x))
    exact = kept("float32", lambda files: peer().encode(files), files)
    print_cosines("names", exact_names.vectors, common_names.vectors)

    contenders = {"transformers": exact, "siglip2": corel.vectors[rows]}
    for who, vectors in (contenders | {name: vectors_of(name, files) for name in others}).items():
        print_cosines(f"\n{who}", vectors, exact)
        own_names = exact_names if vectors is exact else common_names
        trials = {
            f"{COMMON_WORDS} words, own names": Trial(draws, common, own_names),
            f"{len(words)} words, int8 names": Trial(draws, words, all_names),
            f"no names, {len(labelled)} labels": Trial([np.arange(len(labelled))], words, None),
        }
        known = vectors, summarise(vectors, seed=0), corel.truth[rows], corel.is_test[rows]
        for title, trial in trials.items():
            scores = mean_average_precisions(*known, trial)
            print(f"  {title:24} mAP {scores.mean():.2f}, by draw {scores.round(2)}")


if __name__ == "__main__":
    main()
