"""The datapackage.json of a Camtrap DP package: what a person stated, and what the tables tell."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

SOURCE = {"title": "fewtag"}
_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
_CSV = {"format": "csv", "mediatype": "text/csv", "encoding": "utf-8"}
_OF_THE_OLD_FILE = ("data", "dialect", "compression", "bytes", "hash")
_OF_THE_PROJECT = ("title", "samplingDesign", "captureMethod", "individualAnimals")

Descriptor = dict[str, Any]
Table = Sequence[Mapping[str, str]]


def checked(stated: object) -> Descriptor:
    """People edit the file by hand. Raises ValueError if what `describe` reads is misshapen."""
    if not isinstance(stated, dict):
        raise ValueError("it is no JSON object")
    for key in ("project", "spatial", "temporal"):
        if not isinstance(stated.get(key, {}), dict):
            raise ValueError(f"'{key}' must be an object, in braces")
    for key in ("resources", "contributors", "sources", "taxonomic"):
        entries = stated.get(key, [])
        if not (isinstance(entries, list) and all(isinstance(x, dict) for x in entries)):
            raise ValueError(f"'{key}' must be a list of objects")
    return stated


def describe(stated: Descriptor, tables: Mapping[str, Table]) -> Descriptor:
    """`stated`, with the files as fewtag writes them, and its scope widened to hold the tables."""
    deployments, observations = tables["deployments"], tables["observations"]
    result = {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "contributors": [],
        **stated,
    }
    resources = {x.get("name"): x for x in stated.get("resources", ())}
    resources |= {name: _resource(name, resources.get(name, {})) for name in tables}
    result["resources"] = list(resources.values())
    if SOURCE not in (sources := stated.get("sources", ())):
        result["sources"] = [*sources, SOURCE]
    project = {**dict.fromkeys(_OF_THE_PROJECT), **stated.get("project", {})}
    levels = [*(project.get("observationLevel") or ()), *_column(observations, "observationLevel")]
    result["project"] = {**project, "observationLevel": list(dict.fromkeys(levels))}
    times = [*_column(deployments, "deploymentStart"), *_column(deployments, "deploymentEnd")]
    temporal = stated.get("temporal", {})
    if days := [str(x)[:10] for x in (*times, temporal.get("start"), temporal.get("end")) if x]:
        result["temporal"] = {**temporal, "start": min(days), "end": max(days)}
    if spatial := _spatial(stated.get("spatial"), deployments):
        result["spatial"] = spatial
    taxa = {taxon.get("scientificName"): taxon for taxon in stated.get("taxonomic", ())}
    for name in _column(observations, "scientificName"):
        taxa.setdefault(name, {"scientificName": name})
    return {**result, "taxonomic": list(taxa.values())}


def with_changes(stated: Descriptor, before: Descriptor, after: Descriptor) -> Descriptor:
    """`stated`, with what changed from `before` to `after`, except where a person edited it."""
    result = dict(stated)
    for key in {**before, **after}:
        own, old, new = stated.get(key), before.get(key), after.get(key)
        if isinstance(own, dict) and isinstance(new, dict):
            result[key] = with_changes(own, old if isinstance(old, dict) else {}, new)
        elif old != new and own in (old, None, []):
            result[key] = new
    return {key: x for key, x in result.items() if x is not None or key in after}


def lacking_keys(stated: Descriptor) -> list[str]:
    """Those that the standard requires, and that `describe` leaves empty."""
    project = stated.get("project", {})
    lacking = [f"project.{key}" for key in _OF_THE_PROJECT if project.get(key) is None]
    return lacking if stated.get("contributors") else ["contributors", *lacking]


def position(deployment: Mapping[str, str]) -> tuple[float, float] | None:
    """Longitude and latitude, which a spreadsheet may have saved with decimal commas."""
    with suppress(ValueError):
        x, y = (float(deployment.get(k, "").replace(",", ".")) for k in ("longitude", "latitude"))
        return (x, y) if abs(x) <= 180 and abs(y) <= 90 else None
    return None


def _resource(name: str, stated: Descriptor) -> Descriptor:
    schema = f"{_STANDARD}/{name}-table-schema.json"
    kept = {key: value for key, value in stated.items() if key not in _OF_THE_OLD_FILE}
    file = {"name": name, "path": f"{name}.csv", "profile": "tabular-data-resource", **_CSV}
    return {**file, "schema": schema, **kept, **file}


def _spatial(stated: Descriptor | None, deployments: Table) -> Descriptor | None:
    """The rectangle around the cameras, unless a person has drawn another shape."""
    positions = list(filter(None, map(position, deployments)))
    edges = (stated or {}).get("bbox") or ()
    if not positions or (stated and not (len(edges) == 4 and stated == _rectangle(*edges))):
        return stated
    xs, ys = zip(*positions, strict=True)
    return _rectangle(min(xs), min(ys), max(xs), max(ys))


def _rectangle(west: float, south: float, east: float, north: float) -> Descriptor:
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    return {"type": "Polygon", "bbox": [west, south, east, north], "coordinates": [ring]}


def _column(table: Table, name: str) -> list[str]:
    return [cell for row in table if (cell := row.get(name))]
