"""Moving a whole store, in either direction between SQLite and PostgreSQL."""

from sqlalchemy import insert, select

from separatrix.common.errors import Conflict, Invalid, NotFound
from separatrix.store.database import Database, version_of
from separatrix.store.schema import metadata, pieces


def copy_store(source: Database, target: Database) -> dict[str, int]:
    """Copy the source as of one moment, in one transaction. Return the number of rows in each table."""
    if source.is_sqlite and not (source.file and source.file.is_file()):
        raise NotFound("store_not_found", "There is no database file to copy from.")
    with source.read() as reader:
        if not version_of(reader):
            raise NotFound("store_not_found", "The database to copy from is not one of Separatrix.")
    if not target.is_shared:
        raise Invalid("invalid_database", "A copy in :memory: would be gone at once. Name a file or a URL.")
    source.migrate()
    target.migrate()
    counts = dict.fromkeys(metadata.tables, 0)
    with source.read_at_one_moment() as reader, target.write() as writer:
        if any(writer.execute(select(1).select_from(table).limit(1)).first() for table in metadata.sorted_tables):
            raise Conflict("store_not_empty", "The target already holds models or datasets. Copy into an empty one.")
        for table in metadata.sorted_tables:
            rows = reader.execute(select(table).execution_options(yield_per=4 if table is pieces else 64))
            for batch in rows.mappings().partitions():
                writer.execute(insert(table), list(map(dict, batch)))
                counts[table.name] += len(batch)
    return counts
