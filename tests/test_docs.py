"""The manual's examples run, its links lead somewhere, and it leaves no command or name out."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import ExifTags, Image

import fewtag
from docs.tools.generated import COMMANDS, on_page_markdown
from fewtag.cli import demo_photos as demo
from tests.formats.photos import xmp
from tests.support import read_csv, read_given, write_csv

ROOT = Path(__file__).parents[1]
GUIDES, REFERENCE = ROOT / "docs" / "guides", ROOT / "docs" / "reference"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


def calls(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words and Path(words[0]).name == "fewtag"]


@pytest.fixture(scope="module")
def demo_photos(tmp_path_factory):
    """The demo's pictures with their true tags. They are cut once, and copied for each page."""
    made = tmp_path_factory.mktemp("demo")
    demo.make_demo(made)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "make_demo", lambda folder: shutil.copytree(made, folder))
        given = read_given(made / "truth.csv")
        yield [(made / "photos" / name, tags) for name, tags in given.items()]


def make_archive(demo_photos):
    """Pictures, of which a third have keywords."""
    Path("Pictures").mkdir()
    Path("tags.txt").write_text("cat\nperson\noutdoors\n")
    for number, (photo, tags) in enumerate(demo_photos):
        shutil.copy(photo, "Pictures")
        if number % 3 == 0:
            Path("Pictures", f"{photo.name}.xmp").write_bytes(xmp(subject=sorted(tags)))


def make_traps(demo_photos):
    """Two cameras, and a spreadsheet for a third of their frames."""
    lines = ["File;RelativePath;Species;Count"]
    for number, (photo, tags) in enumerate(demo_photos):
        camera = Path("traps", "north" if number % 2 else "south")
        camera.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[ExifTags.Base.DateTime] = f"2024:05:06 {number // 60:02}:{number % 60:02}:00"
        # Saving it again would change its pixels, whose vectors may be in the cache already.
        jpeg, header = photo.read_bytes(), exif.tobytes()
        segment = b"\xff\xe1" + (2 + len(header)).to_bytes(2) + header
        (camera / photo.name).write_bytes(jpeg[:2] + segment + jpeg[2:])
        if number % 3 == 0:
            lines.append(f"{photo.name};{camera.name};{', '.join(sorted(tags))};1")
    Path("survey.csv").write_text("\n".join(lines))


def make_samples(demo_photos):
    """Two weeks of samples. The commands are what is tested, so the quickest encoder will do."""
    for folder, photos in ("samples", demo_photos), ("next-week", demo_photos[:6]):
        Path(folder).mkdir()
        for photo, _ in photos:
            shutil.copy(photo, folder)
    Path("samples/fewtag.toml").write_text('[tag]\nencoder = "dinov2"\n')


def fill_in_suggestions(demo_photos, file):
    truth = {photo.name: ";".join(sorted(tags)) for photo, tags in demo_photos}
    paths = [row["path"] for row in read_csv(file)]
    write_csv(file, [(path, truth[Path(path).name]) for path in paths])


READERS_OWN_FILES = {
    GUIDES / "photo-archive.md": make_archive,
    GUIDES / "camera-traps.md": make_traps,
    GUIDES / "specialist-pictures.md": make_samples,
}


def is_runnable(page):
    """Python always is. Commands are if there are pictures: the demo's, or stand-ins made here."""
    return page in READERS_OWN_FILES or any(
        kind == "python" or ["demo"] in calls(block) for kind, block in blocks(page)
    )


def can_finish(arguments):
    """`--watch` never does, and has tests of its own."""
    return "--watch" not in arguments and ("--embed" not in arguments or shutil.which("exiftool"))


@pytest.fixture
def own_cache():
    """The pages share one cache, so that the demo is encoded once."""


@pytest.mark.parametrize("page", [*filter(is_runnable, PAGES)], ids=name_of)
def test_the_examples_run(page, cli, demo_photos):
    names = {}
    if prepare := READERS_OWN_FILES.get(page):
        prepare(demo_photos)
    for kind, block in blocks(page):
        if kind == "python":
            exec(compile(block, page.name, "exec"), names)
        elif kind == "toml":
            if page.name == "photo-archive.md":
                Path("Pictures/fewtag.toml").write_text(block)
        else:
            for arguments in filter(can_finish, calls(block)):
                cli(*arguments)
                if arguments[0] == "suggest":
                    fill_in_suggestions(demo_photos, Path(arguments[arguments.index("-o") + 1]))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_parse_and_links_lead_somewhere(page):
    fenced = [block for kind, block in blocks(page) if kind == "sh"]
    indented = re.findall(r"^ {4,}(fewtag (?:.*\\\n)*.*)", text(page), re.MULTILINE)
    for name, *arguments in calls("\n".join(fenced + indented)):
        COMMANDS[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(linked).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    introduction, *sections = on_page_markdown(text(REFERENCE / "commands.md")).split("\n## ")
    (section,) = [section for section in sections if section.startswith(f"{name}\n")]
    for parameter in COMMANDS[name].params:
        flags = [flag for flag in parameter.opts if flag.startswith("-")]
        assert not flags or any(f"`{flag}" in introduction + section for flag in flags), flags


def test_every_flag_that_the_manual_names_exists():
    known = {
        flag
        for command in COMMANDS.values()
        for parameter in command.params
        for flag in parameter.opts + parameter.secondary_opts
    }
    pages = [page for page in PAGES if page.parent in (GUIDES, REFERENCE)]
    named = {flag for page in pages for flag in re.findall(r"`(--[a-z-]+)", text(page))}
    assert named - known - {"--help", "--version"} == set()


def test_every_public_name_is_documented():
    entries = re.findall(r"<!-- api: (.+) -->", "".join(map(text, REFERENCE.glob("*.md"))))
    public = {*fewtag.__all__, *(f"graphs.{name}" for name in fewtag.graphs.__all__)} - {"graphs"}
    assert set(" ".join(entries).split()) == public
