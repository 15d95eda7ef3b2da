"""Files in `data_dir` that are damaged, lost or on a full disk."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from m365index.model.clock import MINUTE
from m365index.model.errors import FatalError, SupersededError, UnavailableError
from m365index.operations.backup import back_up
from m365index.operations.verify import verify
from m365index.sinks.embedded import damage
from m365index.storage.embedded.database import Database, Replaceable
from m365index.storage.embedded.state_file import StateFile
from tests.continuous.stepping import step
from tests.indexer import Indexer
from tests.retrieval.asking import LEAVE, texts
from tests.retrieval.service import embedding_service


@pytest.fixture
def library(tenant, indexer):
    library = tenant.library("HR", readers=["ana", "bo"])
    library.texts = [library.file(f"old/{number}.txt", f"text {number}") for number in range(3)]
    indexer.sync()
    indexer.restart()
    return library


def largest(indexer, pattern):
    return max(indexer.settings.data_dir.glob(pattern), key=lambda path: path.stat().st_size)


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 5] ^= 0xFF
    path.write_bytes(content)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def lose(path):
    path.unlink()


def blank_a_page(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("index/*/*.store", flip),
        ("index/*/*.idx", flip),
        ("index/*/*.term", cut),
        ("index/*/*.fast", lose),
        ("index/*/meta.json", cut),
        ("index/*/.managed.json", flip),
        ("index/generations.json", flip),
        ("queues.db", cut),
        ("queues.db", blank_a_page),
        ("texts.db", cut),
        ("texts.db", blank_a_page),
    ],
)
def test_the_next_sync_mends_whatever_can_be_made_again(library, indexer, pattern, harm):
    harm(largest(indexer, pattern))
    library.texts[0].restrict(["bo"])
    library.folder("old").rename("new")
    assert indexer.sync().downloaded == (3 if pattern == "texts.db" else 0)
    indexer.assert_exact()
    assert len(indexer.visible_to("bo", "text")) == 3
    assert sum(path.is_dir() for path in (indexer.settings.data_dir / "index").iterdir()) == 1


def test_a_search_that_meets_damage_says_so_and_a_worker_mends_it(library, indexer):
    cut(largest(indexer, "index/*/*.store"))
    with pytest.raises(UnavailableError, match=r"damaged.*next `m365index sync`"):
        indexer.search("ana")
    for _ in range(2):
        step(indexer, MINUTE)
    indexer.assert_exact()


def test_a_check_reads_only_touched_files_but_verify_finds_rot_too(library, indexer, monkeypatch):
    flip(file := largest(indexer, "index/*/*.pos"))
    monkeypatch.setattr(damage.time, "time", lambda: file.stat().st_ctime + 10)
    (file.parent / "checked").write_text(str(file.stat().st_ctime + 1))
    assert damage.find_damage(file.parent, thorough=False) == ""
    assert file.name in damage.find_damage(file.parent, thorough=True)
    monkeypatch.undo()
    with pytest.raises(UnavailableError, match="damaged"):
        indexer.run(verify(indexer.services, repair=False))


def test_a_half_filled_successor_does_not_replace_a_lost_index(library, indexer):
    live = largest(indexer, "index/*/meta.json")
    indexer.run(indexer.services.sink.begin())
    library.file("late.txt", "text")
    indexer.sync()
    indexer.restart()
    lose(live)
    indexer.sync()
    indexer.assert_exact()


@pytest.mark.long
@pytest.mark.parametrize("restored", [False, True])
def test_vectors_that_went_with_the_text_store_are_made_again(tenant, indexer, restored):
    library, file = tenant.library("HR", readers=["ana"]), indexer.settings.data_dir / "texts.db"
    library.file("hotel.txt", "A hotel may cost 120 a night.")
    with embedding_service() as service:
        indexer.configure(embeddings=service.section).sync()
        indexer.restart()
        earlier = file.read_bytes()
        library.file("leave.txt", LEAVE)
        indexer.sync()
        indexer.restart()
        file.write_bytes(earlier) if restored else lose(file)
        assert indexer.sync().downloaded == (1 if restored else 2)
        assert texts(indexer, "time off with a baby")[0] == LEAVE
        assert indexer.sync().downloaded == 0
        indexer.restart()


def test_every_process_moves_to_a_file_that_was_replaced(tmp_path):
    path = tmp_path / "queues.db"
    with closing(Replaceable(path)) as one, closing(Replaceable(path)) as other:
        for database in (one, other):
            database.define("TABLE IF NOT EXISTS note (text)")
        one.read("INSERT INTO note VALUES ('old')")
        lose(path)
        one.read("INSERT INTO note VALUES ('new')")
        other.damaged("it saw the earlier file")
        assert one.read("SELECT * FROM note") == other.read("SELECT * FROM note") == [("new",)]


@pytest.mark.parametrize("harm", [cut, "record"])
def test_damaged_state_is_kept_and_the_way_out_works(library, indexer, harm):
    file = indexer.settings.data_dir / "state.db"
    if harm == "record":
        with closing(sqlite3.connect(file, isolation_level=None)) as state:
            state.execute("UPDATE container SET body = substr(body, 1, 30)")
    else:
        harm(file)
    with pytest.raises(FatalError, match=r"state\.db is damaged.*backup.*delete this file"):
        indexer.sync()
    indexer.restart()
    lose(file)
    indexer.sync()
    indexer.assert_exact()


@pytest.mark.parametrize("harm", ["substr(body, 1, 30)", "replace(body, 'published', 'publishet')"])
def test_nobody_searches_once_a_damaged_record_has_held_up_a_revocation(library, indexer, harm):
    file = indexer.settings.data_dir / "state.db"
    sound = file.read_bytes()
    with closing(sqlite3.connect(file, isolation_level=None)) as state:
        state.execute(f"UPDATE item SET body = CAST({harm} AS BLOB)")
    library.texts[0].restrict(["bo"])
    with pytest.raises(FatalError, match=r"state\.db is damaged"):
        indexer.sync()
    indexer.restart()
    with pytest.raises(FatalError, match=r"state\.db is damaged.*missed revocations.*backup"):
        indexer.search("ana")
    with pytest.raises(FatalError, match=r"state\.db is damaged.*missed revocations"):
        indexer.run(back_up(indexer.services, indexer.folder / "copy", actor="olga"))
    indexer.restart()
    file.write_bytes(sound)
    indexer.sync()
    indexer.assert_exact()


@pytest.mark.parametrize("place", ["key", "etag", "schema"])
def test_damage_beside_a_records_body_is_found_too(library, indexer, place):
    file = indexer.settings.data_dir / "state.db"
    with closing(sqlite3.connect(file)) as state:
        [(id, etag)] = state.execute("SELECT id, etag FROM item LIMIT 1")
        [(size, page)] = state.execute(
            "SELECT page_size, rootpage FROM pragma_page_size, sqlite_master WHERE name = 'sqlite_autoindex_item_1'"
        )
    content = bytearray(file.read_bytes())
    if place == "key":
        content[content.index(id.encode(), (page - 1) * size, page * size) + len(id) - 1] ^= 1
    else:
        sound = etag.encode() if place == "etag" else b" WHERE "
        content = content.replace(sound, sound[:-1] + b"\xdf")
    file.write_bytes(content)
    for work in (lambda: indexer.run(verify(indexer.services, repair=False)), lambda: indexer.search("ana")):
        with pytest.raises(FatalError, match=r"state\.db is damaged"):
            work()


@pytest.mark.parametrize("restored", [False, True])
def test_a_process_whose_data_dir_was_taken_away_stops_and_leaves_the_new_one_alone(library, indexer, restored):
    data = indexer.settings.data_dir
    shutil.copytree(data, indexer.folder / "copy")
    assert indexer.visible_to("ana")
    shutil.rmtree(data)
    if restored:
        (indexer.folder / "copy").rename(data)
    library.texts[0].restrict(["bo"])
    with closing(Indexer(indexer.sim, indexer.folder)) as newer:
        newer.sync()
        for work in (indexer.sync, lambda: indexer.search("ana")):
            with pytest.raises(SupersededError, match="removed or replaced while in use"):
                work()
        indexer.restart()
        newer.assert_exact()
    indexer.assert_exact()


@pytest.mark.parametrize("restored", [False, True])
def test_the_log_of_a_killed_process_counts_only_for_its_own_copy_of_the_state(tmp_path, restored):
    path, killed = tmp_path / "data/state.db", tmp_path / "killed"

    def write(database, table, value):
        with database.transaction() as connection:
            connection.execute(f"INSERT INTO {table} VALUES (?)", (value,))

    with closing(StateFile(path)) as database:
        database.define("TABLE leaver (name)", "TABLE cursor (place)")
    backup = path.read_bytes()
    with closing(StateFile(path)) as database:
        write(database, "leaver", "eve")
    with closing(StateFile(path)) as database, closing(StateFile(path)) as other:
        write(other, "cursor", "after eve left")
        shutil.copytree(path.parent, killed)
    if restored:
        (killed / "state.db").write_bytes(backup)
    with closing(StateFile(killed / "state.db")) as database:
        found = database.read("SELECT * FROM leaver UNION ALL SELECT * FROM cursor")
    assert found == ([] if restored else [("eve",), ("after eve left",)])


@pytest.mark.parametrize("kind", [Database, Replaceable])
def test_a_full_disk_is_not_taken_for_damage(tmp_path, kind):
    with closing(kind(tmp_path / "texts.db")) as database:
        database.define("TABLE text (body)")
        database.read("INSERT INTO text VALUES ('kept')")
        database.read("PRAGMA max_page_count = 2")
        with pytest.raises(UnavailableError, match="its disk has room"):
            database.read("INSERT INTO text VALUES (zeroblob(100000))")
        assert database.read("SELECT * FROM text") == [("kept",)]
