"""Gets each batch's findings from the cache where it can, and from the workers where it cannot."""

from __future__ import annotations

from functools import cache

from leaklint.project import workers
from leaklint.project.batch import Batch, Checked, Earlier
from leaklint.project.cache import Store, digest_of
from leaklint.project.findings import Finding


def results_of(
    batches: list[Batch], is_cached: bool, folder: str | None, jobs: int, progress: workers.Progress | None
) -> list[Finding]:
    findings: list[Finding] = []
    pending: list[tuple[Batch, Store | None]] = []
    digest = cache(digest_of)  # The projects of a workspace share their manifests.
    for batch in batches:
        store = Store(batch, folder, digest=digest) if is_cached and is_storable(batch) else None
        if store and (stored := store.results()) is not None:
            findings += stored
        else:
            pending.append((with_earlier(batch, store) if store else batch, store))
    outcomes = workers.run([batch for batch, _ in pending], jobs, progress) if pending else []
    for (batch, store), shards in zip(pending, outcomes, strict=True):
        results = {path: found for shard in shards for path, found in shard.results.items()}
        findings += (finding for path in batch.paths for finding in results[path])
        if store and batch.remembers and (memory := _memory(shards)):
            store.save(shards[0].siblings, results, memory)
    return findings


def is_storable(batch: Batch) -> bool:
    """A file name or an argument that is not text cannot be stored."""
    project, chosen = batch.project, batch.overrides
    words = (*(chosen.select or ()), *chosen.extend_select, *chosen.ignore, *batch.config.knowledge_files())
    names = "".join((*project.visible_files(list(project.siblings)), *project.side_files, *words))
    return names.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in names)


def with_earlier(batch: Batch, store: Store) -> Batch:
    """Unsaved text may use the cache, but does not go into it."""
    batch.remembers = not batch.unsaved
    if entry := store.entry:
        touched = [path for path, stamp in store.stamps.items() if stamp is None or stamp != entry.stamps.get(path)]
        batch.earlier = Earlier(entry.results, bytes(entry.memory), touched)
    return batch


def _memory(shards: list[Checked]) -> bytes | None:
    from leaklint.project.memory import merged

    return merged([shard.memory for shard in shards]) if all(shard.memory for shard in shards) else None
