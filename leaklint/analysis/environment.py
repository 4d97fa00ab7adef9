"""What a project says about where it runs."""

from __future__ import annotations

from msgspec import Struct

from leaklint.frontends.pgbouncer import Pooler

POOLER_FLAG = "pgbouncer=true"


class Environment(Struct, frozen=True):
    budget: int | None = None
    """The connections that the application may have on the server."""
    instances: int = 1
    pooler: Pooler | None = None
    closes_dependencies_early: bool = False
    forks_by_default: bool = True
    reloaded_folders: tuple[str, ...] = ()
    """A development server runs the modules here again, and all that they import."""
    pooler_variables: tuple[str, ...] = ()
    """The environment variables whose URL says that it leads to a pooler."""

    @property
    def limit(self) -> int | None:
        """Behind a pooler, it is the pooler that runs out."""
        return self.pooler.max_clients if self.pooler else self.budget

    @property
    def share(self) -> int | None:
        """What one instance may have."""
        return None if self.limit is None else self.limit // self.instances

    def demand(self, size: int) -> int:
        """What all the instances may open, with pools of this size."""
        return size * self.instances
