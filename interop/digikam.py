"""Running the real digiKam without a screen, and reading its database."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path

IS_INSTALLED = all(map(shutil.which, ("digikam", "xvfb-run")))
_PATIENCE_SECONDS = 180
_CONFIG = """[General Settings]
Version=7.9.0
Show Splash=false
Scan At Start=true
[Album Settings]
Album Monitoring=false
[Metadata Settings]
Rescan File If Modified=true
Use XMP Sidecar For Reading={sidecars}
"""
_FACTS = {
    # Cleaning up turns "no rating", which is -1, into no stars.
    "rating": "SELECT imageid, max(rating, 0) FROM ImageInformation",
    "date": "SELECT imageid, creationDate FROM ImageInformation",
    "orientation": "SELECT imageid, orientation FROM ImageInformation",
    "camera": "SELECT imageid, make FROM ImageMetadata",
    "captions": "SELECT imageid, type || ':' || comment FROM ImageComments",
    "credits": "SELECT imageid, property || ':' || value FROM ImageCopyright",
    "places": "SELECT imageid, property || ':' || value FROM ImageProperties",
    "position": "SELECT imageid, round(latitudeNumber, 4) FROM ImagePositions",
    "faces": "SELECT imageid, property || ':' || value FROM ImageTagProperties",
    "tags": """WITH RECURSIVE paths (id, path) AS (SELECT id, name FROM Tags WHERE pid = 0
        UNION ALL SELECT Tags.id, path || '|' || name FROM Tags JOIN paths ON pid = paths.id)
        SELECT imageid, path FROM ImageTags JOIN paths ON tagid = paths.id""",
}


class DigiKam:
    """One user's digiKam, with one collection. Of its settings, only rescanning is not stock."""

    def __init__(self, home: Path, photos: Path, *, reads_sidecars: bool) -> None:
        self._home, self._database = home, home / "digikam4.db"
        (home / ".config").mkdir(parents=True)
        config = _CONFIG.format(sidecars=str(reads_sidecars).lower())
        (home / ".config/digikamrc").write_text(config)
        self._run_until("Locale")  # The last thing that it puts in a new database.
        self._sql(
            "INSERT INTO AlbumRoots (label, status, type, identifier, specificPath) "
            "VALUES ('photos', 0, 1, ?, '/')",
            f"volumeid:?path={photos}",
        )

    def scan(self) -> dict[str, dict[str, set[object]]]:
        """Start it, let it scan, and give what its database then says of each file."""
        self._sql("DELETE FROM Settings WHERE keyword = 'Scanned'")
        self._run_until("Scanned")
        names = dict(self._sql("SELECT id, name FROM Images WHERE status = 1"))
        facts: dict[str, dict[str, set[object]]] = {n: defaultdict(set) for n in names.values()}
        for kind, query in _FACTS.items():
            for image, value in self._sql(query):
                if image in names:
                    facts[names[image]][kind].add(value)
        return facts

    def clean_up_on_rescan(self) -> None:
        """Tick "Clean up the metadata from the database when rescan files"."""
        config, heading = self._home / ".config/digikamrc", "[Metadata Settings]\n"
        text = config.read_text().replace("Clear Metadata If Rescan=false\n", "")
        config.write_text(text.replace(heading, f"{heading}Clear Metadata If Rescan=true\n"))

    def forget(self) -> None:
        """Make the next scan read every file as if it were new."""
        self._sql("DELETE FROM Images")

    def _run_until(self, setting: str) -> None:
        """Run it until its database has this setting."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8"}
        environment |= {"QTWEBENGINE_DISABLE_SANDBOX": "1", "XDG_RUNTIME_DIR": str(self._home)}
        environment |= {"TMPDIR": str(self._home)}
        command = ["xvfb-run", "-a", "digikam", "--database-directory", str(self._home)]
        with (
            (self._home / "log").open("w") as log,
            subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            ) as process,
        ):
            try:
                deadline = time.monotonic() + _PATIENCE_SECONDS
                while not self._has(setting):
                    assert process.poll() is None and time.monotonic() < deadline, log.name
                    time.sleep(0.5)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)

    def _has(self, setting: str) -> bool:
        with suppress(sqlite3.OperationalError):
            query = "SELECT 1 FROM Settings WHERE keyword = ?"
            return self._database.exists() and bool(self._sql(query, setting))
        return False

    def _sql(self, query: str, *parameters: object) -> list:
        with closing(sqlite3.connect(self._database, 60)) as connection, connection:
            return connection.execute(query, parameters).fetchall()
