"""A pool in one file is known in the files that import it, however the project is laid out."""

import pytest

import leaklint
from tests.harness import found, located

POOL = "from psycopg2.pool import SimpleConnectionPool\n\npool = SimpleConnectionPool(1, 5)\n"


def user(statement, pool="pool"):
    return f"{statement}\n\n\ndef leak():\n    {pool}.getconn()\n"


LAYOUTS = {
    "module": {"db.py": POOL, "use.py": user("from db import pool")},
    "renamed": {"app/db.py": POOL, "use.py": user("from app.db import pool as source", "source")},
    "dotted": {"app/__init__.py": "", "app/db.py": POOL, "use.py": user("import app.db", "app.db.pool")},
    "submodule": {"app/__init__.py": "", "app/db.py": POOL, "use.py": user("from app import db", "db.pool")},
    "star": {"db.py": POOL, "use.py": user("from db import *")},
    "re-export": {"db.py": POOL, "app/__init__.py": "from db import *\n", "use.py": user("from app import pool")},
    "renamed twice": {"db.py": POOL, "b.py": "from db import pool as p\n", "use.py": user("from b import p as q", "q")},
    "relative": {"app/db.py": POOL, "app/api/use.py": user("from ..db import pool")},
    "relative module": {"app/db.py": POOL, "app/use.py": user("from . import db", "db.pool")},
    "src": {"src/app/db.py": POOL, "tools/use.py": user("from app.db import pool")},
    "beside a script": {"tools/db.py": POOL, "tools/use.py": user("from db import pool")},
    "outermost package": {
        "backend/app/__init__.py": "",
        "backend/app/db.py": POOL,
        "backend/app/api/__init__.py": "",
        "backend/app/api/use.py": user("from app.db import pool"),
    },
    "import-roots": {
        "leaklint.toml": 'import-roots = ["lib/python"]',
        "lib/python/db.py": POOL,
        "use.py": user("from db import pool"),
    },
    "workspace sibling": {
        "libs/store/pyproject.toml": "",
        "libs/store/src/store/db.py": POOL,
        "services/api/pyproject.toml": "",
        "services/api/use.py": user("from store.db import pool"),
    },
    "cycle": {"db.py": "import use\n" + POOL, "use.py": user("import db", "db.pool")},
    "excluded": {"leaklint.toml": 'exclude = ["db.py"]', "db.py": POOL, "use.py": user("from db import pool")},
    "filled from outside": {
        "state.py": "pool = None\n",
        "start.py": POOL + "import state\n\n\ndef start():\n    state.pool = pool\n",
        "use.py": user("import state", "state.pool"),
    },
}


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_the_pool_is_found_in_a_whole_run_and_from_the_one_file(files, project):
    root = project(files)
    (path,) = (name for name in files if name.endswith("use.py"))
    assert found(root) == [(path, 5, "LK101")]
    assert located(leaklint.lint([path]).findings, root) == [(path, 5, "LK101")]


def test_a_module_of_the_same_name_in_another_project_is_not_ours(project):
    root = project(
        {
            "one/pyproject.toml": "",
            "one/db.py": POOL,
            "two/pyproject.toml": "",
            "two/db.py": "pool = object()\n",
            "two/use.py": user("from db import pool"),
        }
    )
    assert found(root) == []


def test_a_folder_named_like_a_driver_does_not_hide_it(project):
    root = project({"adapters/psycopg2/notes.py": "", "adapters/use.py": user(POOL)})
    assert found(root) == [("adapters/use.py", 8, "LK101")]
