"""Sites that are built once, for the tests that only read them."""

import json
from pathlib import Path

import pytest

from tests.pages.sessions import MARKUP, SWARM, crowd, errand, marked_up, team
from tests.reuse import filled_once
from tests.running import run
from tests.transcripts import SECOND, family, workflow

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Runs `runatlas build` on sessions by host, or on other sources. Returns the folder that holds site and store.

    A site with a name in `shared_as` is built once for all the suite's processes.
    """

    def fill(folder, hosts, settings):
        for host, sessions in hosts.items():
            for session in sessions:
                session.write(folder / host)
        settings = {"sources": [{"path": host, "host": host} for host in hosts], "store": "atlas.db", **settings}
        (folder / "mkdocs.yml").write_text(json.dumps({"site_name": "Shop", "plugins": [{"runatlas": settings}]}))
        home = str(tmp_path_factory.mktemp("home"))
        with pytest.MonkeyPatch.context() as monkeypatch:
            for name in ("HOME", "CLAUDE_CONFIG_DIR", "XDG_CACHE_HOME"):
                monkeypatch.setenv(name, home)
            monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
            monkeypatch.chdir(folder)
            run("build")
        # Material would index the whole site anew on each page that a test opens.
        index = folder / "site/search/search_index.json"
        index.write_text(json.dumps(json.loads(index.read_bytes()) | {"docs": []}))

    def site_of(hosts, shared_as=None, **settings):
        if shared_as:
            return filled_once(tmp_path_factory, shared_as, lambda folder: fill(folder, hosts, settings))
        folder = tmp_path_factory.mktemp("pages")
        fill(folder, hosts, settings)
        return folder

    return site_of


@pytest.fixture(scope="session")
def built(build):
    """At `labels`, with enough sessions to fold the DAG and to page the index, and enough agents to fill sheets."""
    desk = [family(), workflow(SECOND), crowd(), crowd(SWARM, size=320, lost=1), team()]
    return build(
        {"desk": desk, "laptop": map(errand, range(255))},
        shared_as="built",
        scenes=str(FIXTURES / "scenes"),
        project_dir=str(FIXTURES / "project-graph"),
    )


@pytest.fixture(scope="session")
def atlas(built):
    return built / "site/atlas"


@pytest.fixture
def url(built, serve):
    return serve(built / "site") + "atlas/"


@pytest.fixture(scope="session")
def hostile_site(build):
    return build({"desk": map(marked_up, range(len(MARKUP)))}, shared_as="hostile", privacy="transcript") / "site"
