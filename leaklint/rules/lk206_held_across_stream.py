"""A request's session has queried, and stays out until a streamed response that does not use it has ended.

FastAPI closes a dependency after the last byte is sent. One slow download or event stream holds a
connection for its whole length.

Shows as one `idle in transaction` connection for each open stream.

Silent after a commit or close, when the body uses the session or is already in memory, and where
dependencies are closed first: with `scope="function"`, or a FastAPI pinned to 0.106 through 0.117.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Stream
from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import acquisition
from leaklint.rules.rule import Report, Rule

BAD = """\
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session

app = FastAPI()
engine = create_engine("postgresql:///shop", pool_pre_ping=True)

def get_session():
    with Session(engine) as session:
        yield session

@app.get("/export")
def export(session: Session = Depends(get_session)):
    path = session.scalar(text("SELECT path FROM exports"))
    return FileResponse(path)
"""

GOOD = """\
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session

app = FastAPI()
engine = create_engine("postgresql:///shop", pool_pre_ping=True)

def get_session():
    with Session(engine) as session:
        yield session

@app.get("/export")
def export(session: Session = Depends(get_session)):
    path = session.scalar(text("SELECT path FROM exports"))
    session.close()
    return FileResponse(path)
"""


def check(subject: Subject) -> Iterator[Report]:
    for stream in subject.flow.events(Stream):
        for ref in stream.idle:
            if ref in subject.flow.of_request and not subject.closes_early(ref):
                problem = f"{subject.flow.name_of(ref)} holds a connection until this response has been sent"
                places = [*acquisition(ref.trail), (stream.site, "held throughout")]
                yield Report(stream.site, problem, "close it before returning", places)


RULE = Rule(
    code="LK206", name="held-across-stream", level="warning", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
