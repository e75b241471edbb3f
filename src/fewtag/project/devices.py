"""Staying on the device that made a collection's vectors. Each device has its own cache."""

from collections.abc import Callable

from fewtag.core.files import cache_folder
from fewtag.encode.base.encoder import Encoder
from fewtag.store.catalogue import Catalogue
from fewtag.store.database import Database
from fewtag.store.vectors import VectorCache

_SETTING = "devices"
_ASKED = ""
"""The setting maps encoders to their devices, and this key to the device last asked for."""


def open_where_it_ran(database: Database, name: str, open_on: Callable[[str], Encoder]) -> Encoder:
    """The encoder for the device "auto": where it ran before, or else on the best device."""
    if not database.path.exists():
        return open_on("auto")
    devices = database.setting(_SETTING, {})
    if name in devices or devices.get(_ASKED) == "cpu":
        return open_on(devices.get(name, "cpu"))
    encoder = open_on("auto")
    # States older than this setting do not say, so ask the caches.
    if encoder.device not in (None, "cpu") and not devices:
        known = [file.pixels for file in Catalogue(database).files() if file.pixels][:100]

        def has_vectors(candidate: Encoder) -> bool:
            return bool(VectorCache(cache_folder(), candidate.key).get(known)[0].any())

        if known and not has_vectors(encoder) and has_vectors(on_cpu := open_on("cpu")):
            return on_cpu
    return encoder


def asked_device(database: Database) -> str:
    devices = database.setting(_SETTING, {}) if database.path.exists() else {}
    return devices.get(_ASKED, "auto")


def forget_devices(database: Database) -> None:
    if database.path.exists():
        database.remember(_SETTING, {})


def remember_device(database: Database, asked: str, name: str, encoder: Encoder | None) -> None:
    """Note the device that was asked for and, if the encoder has been opened, the one it is on."""
    before = database.setting(_SETTING, {})
    devices = before if asked == "auto" else {**before, _ASKED: asked, name: asked}
    if encoder and encoder.device:
        devices = {**devices, name: encoder.device}
    if devices != before:
        database.remember(_SETTING, devices)
