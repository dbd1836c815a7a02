"""Sites that are built once, for the tests that only read them."""

import json
from pathlib import Path

import pytest

from tests.pages.sessions import MARKUP, SWARM, crowd, errand, marked_up, team
from tests.running import spawn
from tests.transcripts import SECOND, family, workflow

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Runs `runatlas build` on sessions by host, or on other sources. Returns the folder that holds site and store."""

    def run(hosts, **settings):
        folder = tmp_path_factory.mktemp("pages")
        for host, sessions in hosts.items():
            for session in sessions:
                session.write(folder / host)
        settings = {"sources": [{"path": host, "host": host} for host in hosts], "store": "atlas.db", **settings}
        (folder / "mkdocs.yml").write_text(json.dumps({"site_name": "Shop", "plugins": [{"runatlas": settings}]}))
        home = str(tmp_path_factory.mktemp("home"))
        scratch = {"HOME": home, "CLAUDE_CONFIG_DIR": home, "XDG_CACHE_HOME": home}
        spawn("runatlas", "build", cwd=folder, SOURCE_DATE_EPOCH="1900000000", **scratch)
        # Material would index the whole site anew on each page that a test opens.
        index = folder / "site/search/search_index.json"
        index.write_text(json.dumps(json.loads(index.read_bytes()) | {"docs": []}))
        return folder

    return run


@pytest.fixture(scope="session")
def built(build):
    """At `labels`, with enough sessions to fold the DAG and to page the index, and enough agents to fill sheets."""
    desk = [family(), workflow(SECOND), crowd(), crowd(SWARM, size=320, lost=1), team()]
    return build(
        {"desk": desk, "laptop": map(errand, range(255))},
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
    return build({"desk": map(marked_up, range(len(MARKUP)))}, privacy="transcript") / "site"
