"""What a project says about where it runs."""

from __future__ import annotations

from msgspec import Struct

from leaklint.frontends.pgbouncer import Pooler


class Environment(Struct, frozen=True):
    budget: int | None = None
    """The connections that the application may have on the server."""
    instances: int = 1
    pooler: Pooler | None = None
    closes_dependencies_early: bool = False
    forks_by_default: bool = True

    @property
    def limit(self) -> int | None:
        """Behind a pooler, it is the pooler that runs out."""
        return self.pooler.max_clients if self.pooler else self.budget
