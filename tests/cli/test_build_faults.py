import errno
import os
import subprocess
import sys

import pytest

from runatlas.pipeline.themed import writing
from tests.running import build_site, make_site, run
from tests.transcripts import FIRST, family

OPTIONS = ("-d", "out")

# The command, which stops before and after it writes the atlas, and each time waits for a line.
PAUSING_BUILD = """
import sys
from runatlas.cli import main
from runatlas.pipeline.themed.writing import Writer

def pausing(writer, write_all=Writer.write_all):
    input("before\\n")
    write_all(writer)
    input("after\\n")

Writer.write_all = pausing
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def site(work):
    family().write("projects")
    make_site(work, "sources: [projects]", "site_dir: out\ntheme: {name: material, font: false}\n")


def paused_build():
    command = [sys.executable, "-c", PAUSING_BUILD, "build", *OPTIONS]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
    assert process.stdout.readline() == "before\n"
    return process


@pytest.mark.parametrize(("prefix", "is_late"), [("atlas", False), ("", False), ("", True)])
def test_the_build_after_a_killed_one_works_and_still_spares_other_files(work, prefix, is_late):
    make_site(work, f"sources: [projects], prefix: '{prefix}'")
    (work / "docs/index.md").unlink()
    with paused_build() as process:
        if is_late:
            process.stdin.write("\n")
            assert process.stdout.readline() == "after\n"
        process.kill()
    (work / "out/thesis.txt").write_text("Mine.")
    assert "thesis.txt is not from an earlier site" in run("build", *OPTIONS, status=1).output
    (work / "out/thesis.txt").unlink()
    run("build", *OPTIONS)
    assert (work / "out" / prefix / "sessions" / FIRST / "index.html").is_file()
    assert list(work.glob("out/**/runatlas-shell")) == []


def test_a_second_build_into_a_folder_is_refused_and_spoils_nothing(work):
    with paused_build() as process:
        said = run("build", *OPTIONS, status=1).output
        said_by_mkdocs = build_site(fails=True)
        process.communicate("\n\n")
    cause = f"{work / 'out'}: another build is writing to this folder."
    assert said == f"Error: {cause} Wait for it, or name another with -d.\n"
    assert cause in said_by_mkdocs
    assert process.returncode == 0
    build_site()


def disk_is_full(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("writer", ["mkdocs.utils.write_file", "runatlas.pipeline.themed.writing.Writer._write"])
def test_a_full_disk_is_one_line_with_the_folder(work, monkeypatch, writer):
    with monkeypatch.context() as patch:
        patch.setattr(writer, disk_is_full)
        said = run("build", *OPTIONS, status=1).output
    assert said == f"Error: {work / 'out'}: No space left on device.\n"
    run("build", *OPTIONS)


def test_a_full_disk_under_mkdocs_names_the_folder(work, monkeypatch):
    monkeypatch.setattr(writing.Writer, "_write", disk_is_full)
    assert f"runatlas: {work / 'out'}: No space left on device." in build_site(fails=True)
