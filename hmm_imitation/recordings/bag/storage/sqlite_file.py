"""Reader of rosbag2 SQLite files of any version, including truncated or unclosed ones."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from hmm_imitation.recordings.bag.storage.base import (
    ProblemCallback,
    SerializedMessage,
    TopicInfo,
    parse_topic_info,
)

MAGIC = b"SQLite format 3\0"
_SELECT_MESSAGES = "SELECT id, topic_id, timestamp, data FROM messages"


class SqliteFile:
    """The topics and messages of one `.db3` file. The file is never modified.

    `temporary_directory` must be empty and outlive this object.
    """

    def __init__(
        self, path: Path, report_problem: ProblemCallback, temporary_directory: Path
    ) -> None:
        self.topics: dict[str, TopicInfo] = {}
        self._report_problem = report_problem
        self._topic_by_id: dict[int, str] = {}
        journals = [path.with_name(path.name + suffix) for suffix in ("-wal", "-journal")]
        journals = [journal for journal in journals if journal.exists() and journal.stat().st_size]
        if journals:
            # The journal holds the last messages, and replaying it modifies the database, so use a
            # copy.
            report_problem("was not closed, as when a recorder is killed; its journal is read too")
            for file in (path, *journals):
                shutil.copyfile(file, temporary_directory / file.name)
            self._uri = (temporary_directory / path.name).as_uri()
        else:
            self._uri = f"{path.resolve().as_uri()}?immutable=1"
        try:
            with closing(self._open_database()) as database:
                database.row_factory = sqlite3.Row
                for row in map(dict, database.execute("SELECT * FROM topics")):
                    name = self._topic_by_id[row["id"]] = str(row["name"])
                    qos = str(row.get("offered_qos_profiles"))
                    self.topics[name] = parse_topic_info(str(row["type"]), qos)
        except (sqlite3.DatabaseError, LookupError, UnicodeError):
            report_problem("is damaged or not a bag: its `topics` table cannot be read")
        self._is_truncated = not journals and _is_file_truncated(path)
        if self._is_truncated:
            report_problem("is truncated; only complete messages are read")

    def read(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield every complete message on `topics` in chronological order."""
        selected_topics = {
            row_id: name for row_id, name in self._topic_by_id.items() if name in topics
        }
        if not selected_topics:
            return
        with closing(self._open_database()) as database:
            query = (
                f"{_SELECT_MESSAGES} WHERE topic_id IN ({', '.join('?' * len(selected_topics))})"
            )
            try:
                rows = (
                    _iter_rows_by_id(database)
                    if self._is_truncated
                    else database.execute(f"{query} ORDER BY timestamp, id", list(selected_topics))
                )
                for _, topic_id, stamp, data in rows:
                    if (
                        topic_id in selected_topics
                        and isinstance(data, bytes)
                        and isinstance(stamp, int)
                    ):
                        yield SerializedMessage(selected_topics[topic_id], stamp, data)
            except sqlite3.DatabaseError as error:
                self._report_problem(
                    f"is damaged ({error}); the messages after the damage are skipped"
                )

    def _open_database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        return database


def _is_file_truncated(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(32)
    page_size, page_count = int.from_bytes(header[16:18]), int.from_bytes(header[28:32])
    return path.stat().st_size < page_count * (2**16 if page_size == 1 else page_size)


def _iter_rows_by_id(database: sqlite3.Connection) -> Iterator[tuple[int, int, int, bytes]]:
    """Yield rows by id up to the first unreadable one. A table scan would lose one more row."""
    with suppress(sqlite3.DatabaseError):
        for row_id in count(1):
            row = database.execute(f"{_SELECT_MESSAGES} WHERE id = ?", (row_id,)).fetchone()
            if row is None:
                return
            yield row
