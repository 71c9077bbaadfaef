"""An on-disk cache of context embeddings, in SQLite.

It is off by default. Only training and evaluation enable it, so nothing about clients' texts is stored.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from itertools import batched
from pathlib import Path

from providers.text.mentions import MarkedContext

MAX_CACHED_EMBEDDINGS = 500_000
CONTEXTS_PER_BATCH = 64
LOCK_TIMEOUT_SECONDS = 60

type ProgressCallback = Callable[[int, int], None]
"""Receives how many of the uncached contexts have been embedded, and how many there are."""
type EmbedFunction = Callable[[Sequence[MarkedContext]], list[bytes]]

_progress_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)
"""None while the cache is disabled."""


def _ignore_progress(done_count: int, total_count: int) -> None:
    pass


@contextmanager
def enable_embedding_cache(on_progress: ProgressCallback | None = None) -> Iterator[None]:
    """Read embeddings from the cache and store new ones in it, within the block.

    `on_progress` is called before each batch of uncached contexts, and may raise to cancel the work. Without it, the
    callback of an enclosing block stays in effect.
    """
    token = _progress_callback.set(on_progress or _progress_callback.get() or _ignore_progress)
    try:
        yield
    finally:
        _progress_callback.reset(token)


def _compute_cache_key(context: MarkedContext) -> bytes:
    return hashlib.blake2b(ascii(tuple(context)).encode(), digest_size=16).digest()


def _read_embeddings(database: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    """Return the cached embedding for each of `keys` that has one."""
    embeddings: dict[bytes, bytes] = {}
    for key in keys:
        embeddings.update(database.execute("SELECT key, value FROM vectors WHERE key = ?", [key]))
    return embeddings


def _store_embeddings(database: sqlite3.Connection, embeddings: dict[bytes, bytes]) -> None:
    """Insert `embeddings` by key, and evict the oldest rows beyond `MAX_CACHED_EMBEDDINGS`, in one transaction."""
    with database:
        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", embeddings.items())
        database.execute(
            "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [MAX_CACHED_EMBEDDINGS]
        )


def get_or_compute_embeddings(cache_path: Path, contexts: Sequence[MarkedContext], embed: EmbedFunction) -> list[bytes]:
    """Return the serialized embedding of each of `contexts`, calling `embed` for those not cached at `cache_path`.

    Outside `enable_embedding_cache`, call `embed` for all of them and leave the cache untouched.
    """
    on_progress = _progress_callback.get()
    if on_progress is None:
        return embed(contexts)

    keys = [_compute_cache_key(context) for context in contexts]
    context_by_key = dict(zip(keys, contexts, strict=True))
    with closing(sqlite3.connect(cache_path, timeout=LOCK_TIMEOUT_SECONDS)) as database:
        database.executescript("CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, value BLOB)")
        embeddings = _read_embeddings(database, keys)
        missing_keys = [key for key in context_by_key if key not in embeddings]
        for batch_index, batch_keys in enumerate(batched(missing_keys, CONTEXTS_PER_BATCH)):
            on_progress(batch_index * CONTEXTS_PER_BATCH, len(missing_keys))
            batch_contexts = [context_by_key[key] for key in batch_keys]
            new_embeddings = dict(zip(batch_keys, embed(batch_contexts), strict=True))
            _store_embeddings(database, new_embeddings)
            embeddings.update(new_embeddings)
    return [embeddings[key] for key in keys]
