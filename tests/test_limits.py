"""Input past a stated limit is skipped or refused in a process that has less memory than the input would take."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import output_tokens
from tests.transcripts import FIRST, Session

pytestmark = [pytest.mark.usefixtures("work"), pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")]

CAP_BYTES = 300 * 2**20
CAPPED = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({CAP_BYTES}, {CAP_BYTES}))
from runatlas.cli import main
main()
"""


def capped(*arguments, status):
    done = subprocess.run([sys.executable, "-c", CAPPED, *arguments], capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def write_huge(path, start=b"", end=b""):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.seek(2 * CAP_BYTES)
        file.write(end + b"\n")


def test_a_huge_line_and_a_deep_one_cost_only_themselves():
    session = Session()
    session.main.prompt(0).reply(1).reply(2)
    prompt, one, two = session.files()[f"{FIRST}.jsonl"].splitlines(keepends=True)
    deep = b'{"a":' * 10**6 + b"1" + b"}" * 10**6
    write_huge(Path(f"projects/{FIRST}.jsonl"), prompt + one + b'{"text": "', b'"}\n' + deep + b"\n" + two)
    said = capped("ingest", "--source", "projects", "--store", "s.db", status=0)
    assert ".jsonl:3: a line over 64 MiB" in said and ".jsonl:4: a line nested too deeply" in said
    assert output_tokens("s.db") == {"1/main": 200}


@pytest.mark.parametrize("name", [f"traces/{FIRST}.json", "scenes/huge.yml"])
def test_a_huge_trace_file_or_scene_is_refused_by_name(name):
    write_huge(Path(name))
    assert name in capped("build", status=1)


def test_a_scene_whose_aliases_would_fill_the_memory_is_refused_by_name():
    Path("scenes").mkdir()
    levels = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]" for level in range(1, 12)]
    Path("scenes/laughs.yml").write_text("\n".join(["a0: &a0 [x]", *levels, "events: *a11"]))
    assert "laughs.yml" in capped("build", status=1)
