# The nearest that Semgrep comes to leaklint's five main checks. Each sees one function at a time.
rules:
  - id: unguarded-release
    message: No `finally` releases this connection.
    severity: ERROR
    languages: [python]
    patterns:
      - pattern-either:
          - pattern: $CONN = $SOURCE.connect(...)
          - pattern: $CONN = $SOURCE.getconn(...)
          - pattern: $CONN = $SOURCE.get_connection(...)
          - pattern: $CONN = $SOURCE.raw_connection(...)
          - pattern: $CONN = await $SOURCE.acquire(...)
          - pattern: $CONN = await $SOURCE.connect(...)
          - pattern: $CONN = await $SOURCE.getconn(...)
          - pattern: $CONN = Session(...)
          - pattern: $CONN = SessionLocal(...)
      - metavariable-regex:
          metavariable: $CONN
          regex: ^\w+$
      - pattern-not-inside: |
          $CONN = ...
          ...
          return $CONN
      - pattern-not-inside: |
          try: ...
          finally: ...
      - pattern-not-inside: |
          $CONN = ...
          ...
          try: ...
          finally: ...

  - id: request-inside-connection
    message: A connection stays out during this request.
    severity: ERROR
    languages: [python]
    patterns:
      - pattern: $CLIENT.$METHOD(...)
      - metavariable-regex:
          metavariable: $CLIENT
          regex: (?i).*(client|http|httpx|requests)$
      - metavariable-regex:
          metavariable: $METHOD
          regex: ^(delete|get|patch|post|put|request)$
      - pattern-either:
          - pattern-inside: |
              with $SOURCE.$OPEN(...) as $CONN: ...
          - pattern-inside: |
              async with $SOURCE.$OPEN(...) as $CONN: ...
      - metavariable-regex:
          metavariable: $OPEN
          regex: ^(acquire|begin|connect|connection)$

  - id: formatted-query
    message: Formatted text reaches this query.
    severity: ERROR
    languages: [python]
    mode: taint
    pattern-sources:
      - pattern: '"...".format(...)'
      - pattern: '"..." % $VALUE'
      - pattern: f"...{$VALUE}..."
      - patterns:
          - pattern: '"..." + $VALUE'
          - pattern-not: '"..." + "..."'
    pattern-sinks:
      - patterns:
          - pattern: $CONN.$METHOD($QUERY, ...)
          - metavariable-regex:
              metavariable: $METHOD
              regex: ^(exec_driver_sql|execute|executemany|fetch|fetchrow|fetchval|raw)$
          - focus-metavariable: $QUERY

  - id: unbounded-acquire
    message: This can wait for ever.
    severity: ERROR
    languages: [python]
    patterns:
      - pattern: $POOL.acquire()
      - pattern-not-inside: asyncio.wait_for(...)
      - metavariable-regex:
          metavariable: $POOL
          regex: (?i).*pool.*

  - id: unchecked-pool
    message: This pool hands out dropped connections.
    severity: ERROR
    languages: [python]
    patterns:
      - pattern-either:
          - pattern: psycopg_pool.AsyncConnectionPool(...)
          - pattern: psycopg_pool.ConnectionPool(...)
          - pattern: sqlalchemy.create_engine(...)
          - pattern: sqlalchemy.ext.asyncio.create_async_engine(...)
      - pattern-not: $BUILD(..., check=$CHECK, ...)
      - pattern-not: $BUILD(..., pool_pre_ping=True, ...)
