"""What int8 costs: fewtag's vectors and tagging against transformers' float32, on Corel5k.

    python -m benchmarks.encoding_accuracy

It uses the first draw of 450 labels and the 499 test images, since float32 is slow.
"""

import hashlib

import numpy as np

from benchmarks.common import RESULTS, load
from benchmarks.encoding_peer import Peer, cosines
from fewtag.core.records import Tag
from fewtag.learn.auto import fit_auto
from fewtag.learn.metrics import measure
from fewtag.learn.names import describe_names
from fewtag.learn.records import Evidence
from fewtag.learn.summary import summarise


def kept(compute, inputs):
    """The peer's vectors take minutes, so they are kept for the next run."""
    digest = hashlib.sha256("\n".join(map(str, inputs)).encode()).hexdigest()[:12]
    path = RESULTS / f"encoding-float32-{digest}.npy"
    if not path.exists():
        np.save(path, compute(inputs))
    return np.load(path)


def mean_average_precision(vectors, truth, n_labelled, names):
    """Of the default method, given the first rows' labels, on the other rows."""
    yes, no = np.ones(n_labelled, bool), np.zeros(n_labelled, bool)
    labelled, answers = vectors[:n_labelled].astype(np.float32), truth[:n_labelled].astype(np.int8)
    evidence = Evidence(labelled, answers, np.arange(n_labelled), yes, no, no)
    fit = fit_auto(evidence, summarise(vectors, seed=0), names, seed=0)
    probabilities = fit.scorer.probabilities(vectors[n_labelled:])
    return 100 * measure(truth[n_labelled:].astype(np.int8), probabilities, probabilities > 0.5).map


def main():
    corel, peer = load("corel5k"), Peer("siglip2")
    labelled = corel.draws(450)[0]
    rows = np.concatenate([labelled, np.flatnonzero(corel.is_test)])
    tags = [Tag(name) for name in corel.tags]
    files = [corel.folder / "images" / corel.paths[row] for row in rows]
    exact = kept(peer.encode, files), describe_names(tags, lambda x: kept(peer.encode_texts, x))
    quick = corel.vectors[rows], describe_names(tags, corel.embed)

    for what, a, b in (
        ("images", exact[0], quick[0]),
        ("tag names", exact[1].vectors, quick[1].vectors),
    ):
        found = cosines(a, b)
        print(f"{len(found)} {what}: mean cosine {found.mean():.4f}, lowest {found.min():.4f}")
    for who, (vectors, names) in ("transformers float32", exact), ("fewtag int8", quick):
        scores = [
            mean_average_precision(vectors, corel.truth[rows], len(labelled), given)
            for given in (names, None)
        ]
        print(f"{who}: mAP {scores[0]:.2f} with names, {scores[1]:.2f} without")


if __name__ == "__main__":
    main()
