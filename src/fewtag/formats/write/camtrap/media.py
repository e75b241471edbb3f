"""The tables of media and deployments. Their ids stay the same when files are renamed."""

import mimetypes
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath

from fewtag.core.sites import site_of
from fewtag.formats.read.tabular.cells import guard
from fewtag.formats.write.camtrap.descriptor import position
from fewtag.formats.write.camtrap.package import Entry, blank_row, own_id, time_text, unused
from fewtag.formats.write.camtrap.revision import Revision
from fewtag.formats.write.events import Capture
from fewtag.images import kinds
from fewtag.images.zones import has_zone

_MEDIA_TYPES = mimetypes.MimeTypes()
"""Python's own table, which is the same on every machine."""


def list_media(
    revision: Revision, captures: Sequence[Capture], pictures: Mapping[str, str], folder: Path
) -> tuple[list[Capture], dict[str, str]]:
    """Give the captures as a person has corrected them in the table, and their ids by path.

    `pictures` has the digest of the pixels at each path in `folder`, now or before a rename.
    """
    earlier, id_of = revision.earlier["media"], _media_ids(revision, captures, pictures)
    deployment_of = _deployment_ids(revision, captures, id_of)
    made = {id_of[x.path]: _medium(id_of[x.path], deployment_of[x.site], x) for x in captures}
    # A file that is missing may come back, so it stays listed if a person has described it.
    described = {x.cells["mediaID"] for x in revision.earlier["observations"].values() if x.edits}
    for medium, row in earlier.items():
        is_unused = medium not in made and not row.is_added and (row.edits or medium in described)
        if is_unused and not (folder / row.cells["filePath"]).exists():
            made[medium] = row.unedited
    revision.merge("media", made.values())
    revision.pictures = {x: revision.pictures[x] for x in made if x in revision.pictures}
    revision.pictures |= {id_of[x.path]: pictures[x.path] for x in captures}
    listed, corrected = dict(revision.captures()), []
    for path, _, start, end in captures:
        if row_says := listed.get(id_of[path]):
            stated = start if time_text(start) == time_text(row_says.start) else row_says.start
            corrected.append(Capture(path, row_says.site, stated, stated + (end - start)))
    return corrected, id_of


def list_deployments(revision: Revision, captures: Sequence[Capture]) -> None:
    """Those of the source, or one for each site. It comes after the other tables."""
    earlier = revision.earlier["deployments"]
    if revision.source:
        revision.merge("deployments", revision.source.tables["deployments"])
        return
    times: dict[str, list[datetime]] = defaultdict(list)
    for _, site, start, end in (*captures, *(capture for _, capture in revision.captures())):
        times[site] += [start, end]
    names = {x.site: site_of(x.path) or x.site for x in captures}
    made = {site: _deployment(site, names.get(site, site), its) for site, its in times.items()}
    observed = {row["deploymentID"] for row in revision.tables["observations"]}
    # One whose files now belong to another deployment would count the camera's days twice.
    media = revision.earlier["media"]
    left = {
        media[x["mediaID"]].cells["deploymentID"]
        for x in revision.tables["media"]
        if x["mediaID"] in media
    }
    for site, row in earlier.items():
        is_wanted = (row.edits and site not in left) or site in observed
        if site not in made and not row.is_added and is_wanted:
            made[site] = row.unedited
    rows = revision.merge("deployments", made.values())
    # Media cannot be without their deployment, so one that was deleted comes back.
    rows += [made[site] for site in sorted(times.keys() - {x["deploymentID"] for x in rows})]
    for cells in rows:
        for name, degrees in zip(("longitude", "latitude"), position(cells) or (), strict=False):
            cells[name] = f"{degrees:.12g}"


def _media_ids(
    revision: Revision, captures: Sequence[Capture], pictures: Mapping[str, str]
) -> dict[str, str]:
    """A file takes the id of the same picture or, if it was retouched, of its path and time."""
    rows = {medium: row.cells for medium, row in revision.earlier["media"].items()}
    shown = {x: pictures.get(row["filePath"], "") for x, row in rows.items()} | revision.pictures
    free, id_of = dict.fromkeys(shown, blank_row("media")) | rows, dict[str, str]()
    for fields in ((0, 1), (0,), (1, 2)):
        waiting = defaultdict(list)
        for medium, row in reversed(free.items()):
            known = shown[medium], row["filePath"], row["timestamp"][:19]
            waiting[tuple(known[n] for n in fields)].append(medium)
        for path, _, start, _ in captures:
            known = pictures[path], path, time_text(start)[:19]
            if path not in id_of and (alike := waiting.get(tuple(known[n] for n in fields))):
                id_of[path] = alike.pop()
                del free[id_of[path]]
    return {x.path: id_of.get(x.path) or unused(own_id(x.path), shown) for x in captures}


def _deployment_ids(
    revision: Revision, captures: Sequence[Capture], id_of: Mapping[str, str]
) -> dict[str, str]:
    """A site keeps the deployment that most of its files had. A new one is named after it."""
    votes = Counter[tuple[bool, str, str]]()
    for capture in captures:
        if row := revision.earlier["media"].get(id_of[capture.path]):
            votes["deploymentID" in row.edits, capture.site, row.cells["deploymentID"]] += 1
    deployment_of: dict[str, str] = {}
    # Files that a person moved to another deployment do not take the rest with them.
    for _, site, deployment in sorted(votes, key=lambda vote: (vote[0], -votes[vote])):
        if site not in deployment_of and deployment not in deployment_of.values():
            deployment_of[site] = deployment
    for site in sorted({capture.site for capture in captures} - deployment_of.keys()):
        deployment_of[site] = unused(site, deployment_of.values())
    return deployment_of


def _deployment(deployment: str, site: str, times: list[datetime]) -> Entry:
    return blank_row("deployments") | {
        "deploymentID": deployment,
        "locationName": guard(site),
        "deploymentStart": time_text(min(times)),
        "deploymentEnd": time_text(max(times)),
        "timestampIssues": "" if all(map(has_zone, times)) else "true",
    }


def _medium(medium: str, deployment: str, capture: Capture) -> Entry:
    path = capture.path
    kind = "video" if kinds.is_clip(path) else "image"
    known = _MEDIA_TYPES.guess_type(f"file.{kinds.extension(path)}")[0] or ""
    return {
        "mediaID": medium,
        "deploymentID": deployment,
        "timestamp": time_text(capture.start),
        "filePath": path,
        "filePublic": "false",
        "fileName": guard(PurePosixPath(path).name),
        "fileMediatype": known if known.startswith(kind) else f"{kind}/{kinds.extension(path)}",
    }
