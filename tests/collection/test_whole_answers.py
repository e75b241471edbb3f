"""`(none)` and rows of species correct a saved model, also in tags that they do not name."""

import shutil

from tests.support import name_of, read_given, true_tags, write_csv


def test_a_short_file_corrects_a_saved_model(cli, photos, tmp_path):
    write_csv(tmp_path / "labels.csv", [(name_of(n), true_tags(n)[0]) for n in range(18)])
    cli("tag", photos, "--labels", "labels.csv", "--encoder", "picsom", "--save-model", "m.model")
    shutil.rmtree(photos / ".fewtag")
    blue, other_blue = name_of(20), name_of(23)
    write_csv(tmp_path / "list.csv", [(blue, "(none)"), (other_blue, "red")])
    write_csv(tmp_path / "species.csv", [(blue, "blank"), (other_blue, "red")], ("File", "Species"))
    for file, expected in ("list.csv", {"red", "blue"}), ("species.csv", {"red"}):
        said = cli("tag", photos, "--model", "m.model", "--labels", file, "--state", file[:4]).err
        given = read_given(tmp_path / "tags.csv")
        assert (given[blue], given[other_blue], given[name_of(26)]) == (set(), expected, {"blue"})
        assert ("guesses at those stand" in " ".join(said.split())) == (file == "list.csv")


def test_with_a_single_label_no_guess_is_said_to_stand(cli, photos, tmp_path):
    write_csv(tmp_path / "first.csv", [(name_of(n), true_tags(n)[0]) for n in range(18)])
    write_csv(tmp_path / "more.csv", [(name_of(21), "red")])
    cli("tag", photos, "--labels", "first.csv", "--encoder", "picsom", "--single-label")
    assert "guesses at" not in " ".join(cli("tag", photos, "--labels", "more.csv").err.split())
