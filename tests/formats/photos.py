"""Photos and sidecars for the keyword tests, and readers that share no code with fewtag's."""

import json
import shutil
import struct
import subprocess
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

from fewtag.core.progress import Progress
from fewtag.core.records import GivenTag, TaggedItem
from fewtag.formats.xmp.keywords import read_keywords
from fewtag.formats.xmp.write.exporting import export_sidecars
from fewtag.images.find import find_images
from tests.images.made import quarters, saved

FIELDS = {
    "subject": ("dc:subject", "http://purl.org/dc/elements/1.1/"),
    "hierarchy": ("lr:hierarchicalSubject", "http://ns.adobe.com/lightroom/1.0/"),
    "tags_list": ("digiKam:TagsList", "http://www.digikam.org/ns/1.0/"),
}
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_QUARTERS = quarters()

needs_exiftool = pytest.mark.skipif(
    not shutil.which("exiftool"), reason="exiftool is not installed"
)


def xmp(attributes="", body="", array="Bag", **fields):
    for field, texts in fields.items():
        name = FIELDS[field][0]
        items = "".join(f"\n     <rdf:li>{escape(text)}</rdf:li>" for text in texts)
        body += f"\n   <{name}>\n    <rdf:{array}>{items}\n    </rdf:{array}>\n   </{name}>"
    spaces = " ".join(f'xmlns:{name.split(":")[0]}="{space}"' for name, space in FIELDS.values())
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{RDF}">
  <rdf:Description rdf:about=""
    xmlns:xmp="http://ns.adobe.com/xap/1.0/" {spaces} {attributes}>{body}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
""".encode()


def photo(path, format="JPEG", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(saved(_QUARTERS, format, **options))
    return path


def iptc(*texts, number=25):
    return b"".join(struct.pack(">BBBH", 28, 2, number, len(text)) + text for text in texts)


def with_segments(*segments, **options):
    data = saved(_QUARTERS, **options)
    packed = (struct.pack(">BBH", 255, marker, len(body) + 2) + body for marker, body in segments)
    return data[:2] + b"".join(packed) + data[2:]


def with_iptc(*texts, others=b"", **options):
    records = iptc(*texts) + others
    resource = b"8BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
    return with_segments((0xED, b"Photoshop 3.0\0" + resource), **options)


def export(folder, tags, **options):
    """`tags` is a list for a.jpg, or a list for each path."""
    items = [
        TaggedItem(path, None, (96, 64), tuple(GivenTag(name, 0.9, False) for name in names))
        for path, names in (tags if isinstance(tags, dict) else {"a.jpg": tags}).items()
    ]
    return export_sidecars(folder, items, **options)


def labels(folder):
    return read_keywords(folder, [file.path for file in find_images(folder)[0]], Progress())


def keywords(folder):
    found = labels(folder)
    assert found.problems == []
    return {row.path: sorted(row.answers) for row in found.rows}


def _path_of(field):
    name, space = FIELDS[field]
    return f".//{{{space}}}{name.split(':')[1]}/*"


def fields_of(path):
    root = ElementTree.parse(path)
    found = {field: [li.text for li in root.findall(_path_of(field) + "/*")] for field in FIELDS}
    return {field: texts for field, texts in found.items() if texts}


def edit(path, add=None, remove=None):
    """Change keywords as a photo manager would, with a writer that renames every prefix."""
    tree = ElementTree.parse(path)
    for field, texts in (add or {}).items():
        for text in texts:
            ElementTree.SubElement(tree.find(_path_of(field)), f"{{{RDF}}}li").text = text
    for field, texts in (remove or {}).items():
        array = tree.find(_path_of(field))
        array[:] = [item for item in array if item.text not in texts]
    tree.write(path, "utf-8")


def canonical(data):
    return ElementTree.canonicalize(data, strip_text=True, with_comments=True)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def exiftool(*arguments):
    command = ["exiftool", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def exiftool_reads(*paths):
    """The XMP of one file, or a list for several: exiftool is slow to start."""
    read = json.loads(exiftool("-j", "-n", "-G1", "-a", "-struct", "-XMP:all", "-Warning", *paths))
    return read if len(paths) > 1 else read[0]


def windows(keyword):
    items = f"<rdf:Bag><rdf:li>{keyword}</rdf:li></rdf:Bag>"
    space = "http://ns.microsoft.com/photo/1.0/"
    return f'<m:LastKeywordXMP xmlns:m="{space}">{items}</m:LastKeywordXMP>'


def acdsee(parent, child):
    tree = f'<Category Assigned="0">{parent}<Category Assigned="1">{child}</Category></Category>'
    text = escape(f"<Categories>{tree}</Categories>")
    return f'<a:categories xmlns:a="http://ns.acdsee.com/iptc/1.0/">{text}</a:categories>'
