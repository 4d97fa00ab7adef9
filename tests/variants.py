"""Small projects whose files each have many versions. `<<a||b>>` is a choice, and the first is how a project starts."""

PYTHON = {
    "pyproject.toml": """\
        [tool.leaklint]
        extend-select = ["LK302", "LK405", "LK406"]
        knowledge = ["acme.toml"]
        max-connections = <<100||20>>
        <<||pooler = "none">>
        """,
    "requirements.txt": "fastapi==<<0.120.0||0.110.0>>\n",
    "pgbouncer.ini": "[pgbouncer]\npool_mode = <<session||transaction>>\n",
    "acme.toml": """\
        format = 1
        [types.Billing]
        names = ["acme.rpc.Billing"]
        [types.Billing.members]
        charge = <<{ does = "network" }||{}>>
        """,
    "shop/__init__.py": "<<from shop.db import give_back||from shop.spare import give_back||>>\n",
    "shop/constants.py": """\
        <<import sys||import os>>
        SIZE = <<5||500>>
        TABLE = <<"orders"||input()>>
        STATUS = <<"open"||input()>>
        OPTIONS = <<{}||{"options": "-c statement_timeout=5000"}||{"sslmode": "disable"}>>
        <<||SIZE = 300>>
        """,
    "shop/db.py": """\
        import os
        from contextlib import contextmanager
        from psycopg2.pool import ThreadedConnectionPool
        from shop.constants import <<OPTIONS, SIZE||*>>

        pool = <<ThreadedConnectionPool||dict>>(1, SIZE, os.environ["URL"], **OPTIONS)

        def take():
            return <<pool.getconn()||None>>

        def give_back(conn):
            <<pool.putconn(conn)||conn.rollback()||if conn.closed: pool.putconn(conn)>>

        <<@contextmanager||>>
        def lease():
            conn = take()
            try:
                yield conn
            <<finally||except KeyError>>:
                give_back(conn)

        def run(conn, statement):
            <<conn.cursor().execute(statement)||print(statement)>>
        """,
    "shop/spare.py": """\
        def give_back(conn):
            <<pass||conn.close()>>

        def notify(order):
            <<pass||import time; time.sleep(5)>>
        """,
    "shop/remote.py": """\
        import <<requests||json as requests||httpx as requests>>
        from acme.rpc import Billing
        from shop import orm

        def send(order):
            <<print(order)||requests.post("https://example.org", json=order)||Billing().charge(order)>>

        def notify(order):
            <<send(order)||orm.audit(order)||pass>>
        """,
    "shop/orm.py": """\
        import os
        from sqlalchemy import create_engine, text
        from sqlalchemy.orm import scoped_session, sessionmaker
        from shop import constants

        engine = create_engine(os.environ["URL"], pool_size=constants.SIZE)
        new_session = <<sessionmaker(engine)||scoped_session(sessionmaker(engine))>>

        def audit(order):
            <<with new_session() as session:||for session in order:>>
                session.execute(text(<<"SELECT 1"||"SET search_path TO audit">>))

        def get_session():
            <<with new_session() as session:||if session := new_session():>>
                yield session
        """,
    "shop/bases.py": """\
        from shop import db, remote

        class Careful:
            def begin(self):
                return db.take()

            def finish(self, conn):
                <<db.give_back(conn)||pass>>

            def hook(self):
                <<pass||remote.send(1)>>

        class Careless<<(Careful)||>>:
            def <<finish||other>>(self, conn):
                conn.rollback()
        """,
    "shop/store.py": """\
        from shop.bases import Careful, Careless

        class Store(<<Careful||Careless||object>>):
            def count(self):
                conn = self.begin()
                try:
                    conn.cursor().execute("SELECT 1")
                    self.hook()
                finally:
                    self.finish(conn)
        """,
    "shop/heirs.py": """\
        import time
        from shop.store import Store

        class Slow(<<object||Store>>):
            def hook(self):
                <<time.sleep(5)||pass>>
        """,
    "shop/orders.py": """\
        from <<shop||shop.db||.spare>> import give_back
        from shop.constants import STATUS, TABLE
        from shop.db import lease, run, take
        from shop.<<remote||spare>> import notify

        def pay(order):
            conn = take()
            try:
                run(conn, f"UPDATE {TABLE} SET status = '{STATUS}'")
                notify(order)
            finally:
                give_back(conn)

        def find(name):
            with lease() as conn:
                run(conn, f"SELECT 1 FROM orders WHERE name = '{name}'")
                notify(name)
        """,
    "shop/reports.py": """\
        def total(source, name):
            conn = source.getconn()
            conn.cursor().execute(f"SELECT 1 FROM orders WHERE name = '{name}'")
        """,
    "shop/web.py": """\
        from fastapi import Depends, FastAPI
        from fastapi.responses import StreamingResponse
        from sqlalchemy import text
        from shop import db, orders, orm, remote, reports

        app = FastAPI()

        @app.get("/")
        def export(name: str, session=Depends(orm.get_session)):
            session.execute(text("SELECT 1"))
            remote.notify(name)
            def rows():
                yield from session.execute(text("SELECT 2"))
            return StreamingResponse(rows())

        @app.get("/total")
        def total(name: str):
            orders.find(<<name||"fixed">>)
            reports.total(<<db.pool||None>>, <<name||"fixed">>)
        """,
    "shop/stopping.py": """\
        import atexit
        from shop import db, orm

        @atexit.register
        def shutdown():
            <<pass||db.pool.closeall()||orm.engine.dispose()||orm.new_session.remove()>>
        """,
}

JAVASCRIPT = {
    "package.json": """\
        {"name": "shop", "imports": {"#remote": "./lib/<<remote||spare>>.ts"},
         "dependencies": {"<<next||express>>": "*"}}
        """,
    "leaklint.toml": "max-connections = <<100||20>>\n",
    ".gitignore": ".env\ngenerated/\n",
    "tsconfig.json": '{"extends": "./<<generated/paths||base>>"}\n',
    "generated/paths.json": '{"compilerOptions": {"paths": {"@db": ["../lib/<<db||spare>>"]}}}\n',
    "base.json": '{"compilerOptions": {"paths": {"@db": ["./lib/<<spare||db>>"]}}}\n',
    ".env": "DATABASE_URL=postgresql://db/shop<<||?pgbouncer=true>>\n",
    "prisma/schema.prisma": """\
        datasource db {
          provider = "postgresql"
          url = env("DATABASE_URL")
          <<||directUrl = env("DIRECT_URL")>>
        }
        """,
    "lib/constants.ts": "export const SIZE = <<5||500>>;\nexport const STATUS = <<'open'||process.argv[2]>>;\n",
    "lib/db.ts": """\
        import { Pool } from "<<pg||elsewhere>>";
        import { SIZE } from "./constants";

        export const pool = new Pool({ max: SIZE<<||, connectionTimeoutMillis: 5000>> });

        export async function take() {
          return <<pool.connect()||null>>;
        }

        export function giveBack(client) {
          <<client.release();||console.log(client.id);>>
        }
        """,
    "lib/spare.ts": """\
        export async function take() {}
        export function giveBack(client) {}
        export async function notify(order) {}
        """,
    "lib/remote.ts": """\
        export async function notify(order) {
          <<await fetch("https://example.org");||console.log(order);>>
        }
        """,
    "lib/errors.js": 'const { pool } = require("./db");\npool.on("<<error||connect>>", console.log);\n',
    "lib/index.ts": 'export <<*||{ giveBack }>> from "./<<db||spare>>";\n',
    "app/orders.ts": """\
        import { take } from "@db";
        import { notify } from "#remote";
        import { giveBack } from "../lib<<||/db>>";
        import { STATUS } from "../lib/constants";

        export async function pay(order) {
          const client = await take();
          try {
            await client.query(`UPDATE orders SET status = '${STATUS}'`);
            await notify(order);
          } finally {
            giveBack(client);
          }
        }
        """,
}
