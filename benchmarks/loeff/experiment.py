"""Tables 1 to 3 of Loeff, Farhadi, Endres and Forsyth 2009, beside the printed figures.

python -m benchmarks.loeff.experiment [--encoders picsom siglip2] [--draws N] [--resume]
python -m benchmarks.loeff.experiment --apascal ATTRIBUTE_DATA VOC2008_IMAGES
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from joblib import Memory

from benchmarks.common import RESULTS, load
from benchmarks.loeff.apascal import load_apascal
from benchmarks.loeff.protocol import DRAWS, Result, run_protocol
from benchmarks.loeff.report import TABLE_2, TABLE_3, plot, table_1, table_by_share


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--encoders", nargs="+", help="default: the paper's features, then siglip2")
    parser.add_argument("--draws", type=int, default=10, help="at most this many of each share")
    parser.add_argument("--resume", action="store_true", help="keep the draws of earlier runs")
    parser.add_argument(
        "--apascal",
        nargs=2,
        type=Path,
        metavar=("ATTRIBUTE_DATA", "IMAGES"),
        help="give Table 3, from aPascal's attribute_data and VOC 2008's JPEGImages folders",
    )
    parser.add_argument("--output", type=Path, default=RESULTS, help="where the results go")
    options = parser.parse_args(arguments)
    if options.draws < 1:
        parser.error("--draws must be at least 1")
    options.output.mkdir(parents=True, exist_ok=True)
    name, number, printed = ("apascal", 3, TABLE_3) if options.apascal else ("corel5k", 2, TABLE_2)
    papers_features = "attributes" if options.apascal else "picsom"
    draws = {share: min(count, options.draws) for share, count in DRAWS.items()}
    memory = Memory(options.output / f"loeff-{name}-draws", verbose=0)
    if not options.resume:
        memory.clear(warn=False)

    results: dict[str, list[Result]] = {}
    for encoder in options.encoders or [papers_features, "siglip2"]:
        if options.apascal:
            vectors, truth, is_test = load_apascal(*options.apascal, encoder)
        else:
            data = load("corel5k", encoder, truth="truth_374.csv")
            vectors, truth, is_test = data.vectors, data.truth, data.is_test
        standardise = encoder in ("picsom", "attributes", "sift")
        results[encoder] = run_protocol(
            vectors, truth, is_test, draws, standardise=standardise, memory=memory
        )
        print(f"Table {number}, {encoder}\n\n{table_by_share(results[encoder], printed)}\n")
    if not options.apascal:
        print(f"Table 1\n\n{table_1(results)}\n")

    stem = options.output / f"loeff-{name}"
    plain = {encoder: [_plain(result) for result in rows] for encoder, rows in results.items()}
    stem.with_suffix(".json").write_text(json.dumps(plain, indent=1), encoding="utf-8")
    plot(results, printed, stem.with_suffix(".png"))
    print(f"Every draw and its weights: {stem}.json. The plot: {stem}.png")


def _plain(result: Result) -> dict:
    return asdict(result) | {"figures": result.figures._asdict()}


if __name__ == "__main__":
    main()
