"""What each level holds of steps."""

import msgspec
import pytest
from msgspec.structs import replace

from runatlas.model import LEVELS, MAIN, FileChange, Reference, Remark
from runatlas.privacy.gate import gate
from tests.privacy.made_up_secrets import SECRETS
from tests.traces import call, trace_of, whole_trace


def gated_change(path, level, redact=()):
    trace = trace_of(call("a", changes=(FileChange(path, 1, 2),)), cwd="/home/jdoe77/shop")
    return gate(trace, level, redact).spans[0].changes[0]


@pytest.mark.parametrize(
    ("level", "paths", "subjects"),
    [
        ("structure", [None, None], []),
        ("labels", ["src/cart.py", None], ["Fix the cart"]),
        ("full", ["src/cart.py", "[redacted:home]/notes.md"], ["Fix the cart"]),
    ],
)
def test_every_level_holds_the_steps_and_only_its_own_words(level, paths, subjects):
    whole = whole_trace()
    gated = gate(whole, level)
    changes = (FileChange(paths[0], 3, 1), FileChange(paths[1], 2, 0, outside=True))
    assert gated.spans == (replace(whole.spans[0], call_id=None, changes=changes),)
    assert gated.remarks == whole.remarks
    assert [reference.subject for reference in gated.references] == subjects
    assert gated.has_conversation
    assert gate(gated, "full") == gate(gate(whole, "full"), level) == gated


@pytest.mark.parametrize(
    "path",
    [
        *("/etc/hosts", "../up.py", "src/../../up.py", "src\\..\\..\\up.py", "C:/work/a.py", "c:a.py", "~/a.py"),
        *("~bob/a.py", "\\\\server\\share\\a.py", "file:///srv/a.py", "$HOME/a.py", "%APPDATA%\\a.py", " /a", "a\nb"),
    ],
)
def test_a_path_that_only_claims_to_be_inside_the_repo_is_no_label(path):
    assert gated_change(path, "labels") == FileChange(None, 1, 2, outside=True)
    assert gated_change(path, "full").outside


@pytest.mark.parametrize("path", [".github/ci.yml", "a..b/c.py~", "app/[...all]/$id.tsx", "docs/Übung 1.md"])
def test_an_unusual_path_inside_the_repo_is_a_label(path):
    assert gated_change(path, "labels") == FileChange(path, 1, 2)


def test_paths_and_subjects_are_scrubbed():
    assert gated_change("notes/jdoe77/acme.md", "labels", ["acme"]).path == "notes/[redacted:user]/[redacted:custom].md"
    text, _ = SECRETS["anthropic api key"]
    trace = trace_of(references=(Reference("commit", "abc1234", MAIN, None, f"Use {text}"),))
    assert gate(trace, "labels").references[0].subject == "Use [redacted:secret]"


@pytest.mark.parametrize("level", LEVELS)
def test_words_in_place_of_an_id_do_not_pass(level):
    trace = trace_of(
        call("zq1qz", id="zq2qz", response="zq3qz"),
        remarks=(Remark(MAIN, "zq4qz", "prompt", 1),),
        references=(Reference("receipt", "0" * 26, MAIN, "zq2qz", "zq5qz"),),
    )
    gated = gate(replace(trace, harness="zq6qz said"), level)
    assert b"zq" not in msgspec.json.encode(gated)
    assert gated.references[0].step_id == gated.spans[0].id
    assert gate(gated, level) == gated
