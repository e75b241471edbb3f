from lxml import html

from tests.support import make_photos, name_of, true_tags, write_csv, write_labels


def report(cli, tmp_path, *flags):
    cli("tag", tmp_path / "photos", "--labels", "labels.csv", "--report", "report.html", *flags)
    return html.parse(tmp_path / "report.html", html.HTMLParser(encoding="utf-8")).getroot()


def test_the_report_is_complete_self_contained_and_keeps_names_as_text(cli, tmp_path):
    photos = make_photos(tmp_path / "photos", 120)
    (photos / "broken.jpg").write_bytes(b"no picture")
    labels = write_labels(tmp_path / "labels.csv", range(75))
    text = labels.read_text().replace("green", "<script>grün</script>")
    labels.write_text(text.replace("000.png,red", "000.png,red;rare"), encoding="utf-8")
    page = report(cli, tmp_path, "--encoder", "picsom")

    assert not page.xpath("//script | //link")
    assert all(link.startswith(("data:image/jpeg", "#")) for *_, link, _ in page.iterlinks())
    sections = {s.findtext("h3"): s for s in page.xpath("//section")}
    assert set(sections) == {"red", "<script>grün</script>", "blue", "striped", "rare"}
    assert "more yeses" in sections["rare"].text_content()
    assert "needs" not in sections["red"].text_content()
    best = [int(name[:3]) for name in sections["red"].xpath(".//div[h4='Best finds']//img/@alt")]
    assert len(best) == 8 and all(number >= 75 and number % 3 == 0 for number in best)
    assert sections["red"].xpath(".//div[h4='Borderline']//img")
    assert page.xpath("//polyline") and "broken.jpg" in page.text_content()


def test_the_report_lists_a_tag_with_no_evidence_and_shows_no_picture_for_it(cli, photos, tmp_path):
    write_labels(tmp_path / "labels.csv", range(12))
    (tmp_path / "tags.txt").write_text("red\ngreen\nblue\nstriped\nlynx\n")
    page = report(cli, tmp_path, "--encoder", "picsom", "--tags", "tags.txt")
    assert page.get_element_by_id("no-evidence").text.startswith("Nothing is known of lynx.")
    (section,) = page.xpath("//section[h3='lynx']")
    assert "Given to nothing" in section.text_content() and not section.xpath(".//img")


def test_the_report_shows_the_topics_of_rsslda(cli, photos, tmp_path):
    write_labels(tmp_path / "labels.csv", range(12))
    page = report(cli, tmp_path, "--encoder", "sift", "--method", "rsslda")
    assert len(page.xpath("//div[h4='Topic 1']//img")) == 8


def test_the_report_shows_which_classes_are_confused(cli, tmp_path):
    make_photos(tmp_path / "photos", 60)
    rows = [(name_of(n), true_tags(n + (n == 0))[0]) for n in range(45)]
    write_csv(tmp_path / "labels.csv", rows)
    page = report(cli, tmp_path, "--encoder", "picsom", "--single-label")
    (matrix,) = page.find_class("matrix")
    given = matrix.xpath(".//thead//span/text()")
    counts = {
        (row.findtext("th"), name): int(cell.text)
        for row in matrix.xpath(".//tbody/tr")
        for name, cell in zip(given, row.findall("td"), strict=True)
        if cell.text
    }
    right = {("red", "red"): 14, ("green", "green"): 15, ("blue", "blue"): 15}
    assert counts == {**right, ("green", "red"): 1}
    captions = page.xpath("//div[h4='Borderline']//figcaption/text()")
    assert captions and all(("not given" in x) == (int(x.split("%")[0]) < 50) for x in captions)
