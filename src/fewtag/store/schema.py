"""The state folder's tables. Step n takes a database from version n to n + 1.

A released step is never edited: a change is a new step at the end.
"""

_FIRST = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A file that has not been read yet gets a photo of its own, so that it can be labelled at once.
-- If its pixels then turn out to be known, that photo is merged into theirs.
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    first_path TEXT NOT NULL,
    merged_into INTEGER REFERENCES photos
);
CREATE TABLE pixels (digest BLOB PRIMARY KEY, photo INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX pixels_by_photo ON pixels (photo);
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    photo INTEGER NOT NULL,
    present INTEGER NOT NULL DEFAULT 1,
    companion INTEGER NOT NULL DEFAULT 0,  -- a RAW file that its JPEG stands for
    earlier_photo INTEGER,                 -- what was at this path, until it is read again
    digest BLOB,
    pixels BLOB,
    width INTEGER,
    height INTEGER,
    taken_at REAL,
    problem TEXT
) WITHOUT ROWID;
CREATE INDEX files_by_photo ON files (photo);
CREATE INDEX files_by_size ON files (size);

-- A box is 'xmin,ymin,xmax,ymax' as it was given, or '' for the whole photo.
CREATE TABLE regions (photo INTEGER NOT NULL, box TEXT NOT NULL, PRIMARY KEY (photo, box));
CREATE TABLE suggestions (
    photo INTEGER NOT NULL,
    box TEXT NOT NULL,
    draw INTEGER NOT NULL,
    PRIMARY KEY (photo, box)
);

CREATE TABLE tags (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT NOT NULL DEFAULT '',
    threshold REAL,
    declared INTEGER NOT NULL DEFAULT 0,   -- named by the user, not only met in labels
    state TEXT NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'aside', 'deleted')),
    merged_into INTEGER REFERENCES tags
);

-- The log. An action is one import or one save; it lists items, with answers for each.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    partial INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES sources,
    rank INTEGER NOT NULL,                 -- higher is newer
    time REAL NOT NULL,
    token TEXT,                            -- tells a repeated import or save from a new one
    note TEXT NOT NULL DEFAULT '',
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX actions_by_token ON actions (token);
CREATE INDEX actions_by_rank ON actions (rank);
CREATE TABLE tag_sets (id INTEGER PRIMARY KEY, tags TEXT NOT NULL UNIQUE);  -- JSON lists of ids
CREATE TABLE listings (
    id INTEGER PRIMARY KEY,
    action INTEGER NOT NULL REFERENCES actions,
    photo INTEGER NOT NULL,
    box TEXT NOT NULL,
    implied_no INTEGER REFERENCES tag_sets,
    draw INTEGER NOT NULL,                 -- 0 not known, 1 at random, 2 chosen by the model
    partial INTEGER NOT NULL               -- it gives yeses alone, whatever its source does
);
CREATE INDEX listings_by_photo ON listings (photo);
CREATE INDEX listings_by_action ON listings (action);
CREATE TABLE answers (
    listing INTEGER NOT NULL REFERENCES listings,
    tag INTEGER NOT NULL REFERENCES tags,
    value INTEGER NOT NULL CHECK (value IN (1, 0, -1)),
    PRIMARY KEY (listing, tag)
) WITHOUT ROWID;
"""

_HISTORY = """
-- All that can be undone: a save of answers, an edit of the vocabulary, or both at once.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL,                 -- higher was made, undone or redone later
    time REAL NOT NULL,                    -- when the person gave it, which can be before it came
    note TEXT NOT NULL,
    remarks TEXT NOT NULL DEFAULT '',      -- what else it did
    action INTEGER REFERENCES actions,     -- its answers
    edits TEXT NOT NULL DEFAULT '[]',      -- JSON: [id, columns before, columns after] of tags
    undone INTEGER NOT NULL DEFAULT 0      -- 2 if another change has been made since the undo
);
CREATE INDEX changes_by_turn ON changes (turn);
CREATE INDEX changes_by_time ON changes (time);
CREATE INDEX changes_by_action ON changes (action);
INSERT INTO changes (id, turn, time, note, action)
    SELECT actions.id, rank, time, note, actions.id
    FROM actions JOIN sources ON sources.id = source
    WHERE name = 'review' AND NOT undone AND instr(note, 'Kept in merging ') != 1;

-- Set on a tag that was merged into one above it: its noes say nothing of that one.
ALTER TABLE tags ADD yeses_only INTEGER NOT NULL DEFAULT 0;
UPDATE tags SET yeses_only = 1 WHERE merged_into NOT NULL AND EXISTS (
    SELECT 1 FROM tags AS above WHERE coalesce(above.merged_into, above.id) = tags.merged_into
    AND instr(tags.key, above.key || '|') = 1
);

-- Version 1 took its key from a tag that was out of use when another was renamed to its name.
UPDATE tags SET name = name || ' (old ' || id || ')', key = tag_key(name || ' (old ' || id || ')')
    WHERE key = '|' || id AND merged_into IS NULL;
"""

_GUESSES = """
-- The guesses that exports have put in the files of a picture, as JSON lists of keywords.
CREATE TABLE written_guesses (
    path TEXT NOT NULL,
    pixels BLOB NOT NULL,
    held TEXT NOT NULL,
    withdrawn TEXT NOT NULL,
    PRIMARY KEY (pixels, path)
) WITHOUT ROWID;
"""

_IMPORTS = """
-- JSON: what the source's last import was like, to tell what the next one changes.
ALTER TABLE sources ADD details TEXT NOT NULL DEFAULT '{}';
ALTER TABLE listings ADD named TEXT NOT NULL DEFAULT '';  -- the image, as its source spelled it
ALTER TABLE answers ADD pointers TEXT;                    -- JSON: the areas that show a yes

-- The files that fewtag wrote. The content is kept, compressed, where it holds guesses.
CREATE TABLE outputs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,
    digest BLOB NOT NULL,
    content BLOB
);

-- Version 1 left some images with transparency or 16 bits blank, and so took them for one photo.
-- Files that may be such are read again, and find their answers through their former digest.
CREATE TABLE former_pixels (digest BLOB PRIMARY KEY, photo INTEGER NOT NULL) WITHOUT ROWID;
WITH endings (ending) AS (VALUES ('png'), ('tif'), ('tiff'), ('gif'), ('webp'), ('avif'), ('bmp'),
                                 ('jp2'), ('pgm'), ('heic'), ('heif'))
UPDATE files SET mtime_ns = -1, digest = NULL
    WHERE pixels NOT NULL AND EXISTS (SELECT 1 FROM endings WHERE path LIKE '%.' || ending);
INSERT INTO former_pixels SELECT digest, photo FROM pixels
    WHERE digest NOT IN (SELECT pixels FROM files WHERE digest NOT NULL AND pixels NOT NULL);
DELETE FROM pixels WHERE digest IN (SELECT digest FROM former_pixels);
"""

_ANSWER_RULES = """
-- Until version 3, an import made all its answers new, whether or not they had changed.
ALTER TABLE actions ADD renews INTEGER NOT NULL DEFAULT 0;
UPDATE actions SET renews = 1;
ALTER TABLE actions ADD corrects INTEGER NOT NULL DEFAULT 0;   -- it edits an output of fewtag's
ALTER TABLE listings ADD denied INTEGER REFERENCES tag_sets;   -- set if the row is a whole answer
ALTER TABLE listings ADD wording INTEGER NOT NULL DEFAULT 0;   -- a checksum of the row as written

-- From now on merged_into may lead to a tag that is merged in its turn.
ALTER TABLE tags ADD merged_by INTEGER REFERENCES actions;     -- the merge's place in the log
ALTER TABLE tags ADD former_parent INTEGER;                    -- its parent when it was merged
ALTER TABLE tags ADD grouped INTEGER NOT NULL DEFAULT 0;       -- it was in a group when it left use
ALTER TABLE tags ADD is_class INTEGER NOT NULL DEFAULT 0;      -- a saved model's tag, or a species

-- The groups that a source states move to its details, and so follow it when its file moves.
UPDATE sources SET details = json_set(details, '$.one_of', json(coalesce((
    SELECT stated.value FROM settings, json_each(settings.value) AS stated
    WHERE settings.name = 'one_of_by_source' AND stated.key = sources.name), '[]')))
    WHERE details != '{}';
DELETE FROM settings WHERE name = 'one_of_by_source';
"""

_KEYWORD_FILES = """
-- Counts up, and is that of the last export that added a guess.
ALTER TABLE written_guesses ADD export INTEGER NOT NULL DEFAULT 0;

-- JSON, by XMP field: people's keywords that a sidecar or an image had in several fields.
CREATE TABLE shared_entries (path TEXT PRIMARY KEY, entries TEXT NOT NULL) WITHOUT ROWID;
"""

_TIMES = """
-- From now on taken_at is the corrected time in UTC, or on the camera's clock if it has no zone.
ALTER TABLE files ADD utc_offset REAL NOT NULL DEFAULT 0;
ALTER TABLE files ADD stated_time TEXT;    -- in its header: '' for none, NULL if not yet known
CREATE TABLE side_times (
    path TEXT PRIMARY KEY,                 -- of a sidecar, or of Takeout's JSON
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    time TEXT NOT NULL
) WITHOUT ROWID;
"""

_STACKS = """
ALTER TABLE files ADD kind TEXT NOT NULL DEFAULT '';   -- its samples and bands, unless ordinary
ALTER TABLE files ADD pages INTEGER NOT NULL DEFAULT 1;
ALTER TABLE files ADD measurement TEXT;                -- JSON: the range of each deep band

-- Until version 3, a file was identified by its first page, at 8 bits. Those that may hold more
-- are listed here until a scan has looked at them.
CREATE TABLE former_files (
    path TEXT PRIMARY KEY, size INTEGER, digest BLOB, pixels BLOB, photo INTEGER
) WITHOUT ROWID;
CREATE INDEX former_files_by_pixels ON former_files (pixels);
WITH endings (ending) AS (VALUES ('png'), ('tif'), ('tiff'), ('gif'), ('webp'), ('avif'), ('jp2'),
                                 ('pgm'), ('ppm'))
INSERT INTO former_files SELECT path, size, digest, pixels, photo FROM files
    WHERE pixels NOT NULL AND EXISTS (SELECT 1 FROM endings WHERE path LIKE '%.' || ending);
UPDATE files SET kind = '8-bit, 3 bands'
    WHERE pixels NOT NULL AND (path LIKE '%.tif' OR path LIKE '%.tiff');
"""

_SKETCHES = """
-- Of the picture that was last read at this path, to tell that the file has only been turned.
ALTER TABLE files ADD sketch BLOB;
"""

MIGRATIONS = [
    _FIRST,
    _HISTORY + _GUESSES + _IMPORTS,
    _ANSWER_RULES + _KEYWORD_FILES + _TIMES + _STACKS + _SKETCHES,
]
