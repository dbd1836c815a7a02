"""Small builders of scenes and sessions for the tests of frames and the player."""

from pathlib import Path

from runatlas.formats.scene import load_scene
from runatlas.model import Agent, Edge, Span, Todo, Trace, Turn
from runatlas.model.scene import Event, Scene, SceneAgent

SCENES = Path(__file__).parents[1] / "fixtures/scenes"

CAST = (
    SceneAgent("main", "Main", "main", "desk/main", 0),
    SceneAgent("advisor", "Advisor", "advisor", "desk/main", 1),
    SceneAgent("api", "API", "task", "desk/main/api", 2, parent="main"),
    SceneAgent("ui", "UI", "task", "desk/main/ui", 3, parent="main"),
)


def shipped(name):
    return load_scene(SCENES / f"{name}.yml")


def event(t, kind, actor, target=None, **more):
    return Event(f"{kind}-{actor}-{t}", t, kind, actor, more.pop("label", ""), target, **more)


def scene(*events, agents=CAST, title="A test"):
    return Scene("test", title, "", True, 10_000, tuple(agents), events)


def agent(agent_id, start_ms=None, end_ms=None, outcome=None, outcome_ms=None, **more):
    kind = more.pop("kind", "main" if agent_id == "main" else "task")
    return Agent(agent_id, agent_id, kind, start_ms, end_ms, outcome, outcome_ms, **more)


def session(*agents, **more):
    return Trace("s", "omp", agents=agents, **{name: _tupled(value) for name, value in more.items()})


def _tupled(value):
    return tuple(value) if isinstance(value, list) else value


def woken_worker():
    """A worker returns twice and is accepted, a second one fails, and after an hour's pause Main goes on alone."""
    return session(
        agent("main", 0, 3_612_000),
        agent("a1", 1100, 7000, "done", 7500, outcome_source="tool_result", label="Worker"),
        agent("b2", 1300, 3000, "failed", 3000, outcome_source="api_error", label="Checker"),
        agent("c3", 1500, 2500, kind="advisor", advises="main"),
        agent("d4", 0, 10, kind="system"),
        host_id="build-box",
        turns=[
            Turn("main", "person", 0, 9000),
            Turn("main", "person", 3_609_000, 3_612_000),
            Turn("a1", "spawn", 1100, 4000),
            Turn("a1", "message", 5100, 7000),
            Turn("b2", "spawn", 1300, 3000),
        ],
        edges=[
            Edge("spawn", "main", "a1", "tool_use", 1000),
            Edge("spawn", "main", "b2", "teammate_name", 1200),
            Edge("result", "a1", "main", "yield", 4000),
            Edge("message", "main", "a1", "message", 5000, "Once more"),
            Edge("result", "a1", "main", "yield", 7000),
        ],
        spans=[
            Span("main", "advisor", 1500, 2500, other_id="c3", text="Advice that comes at the end"),
            Span("main", "wait", 2000, 4000),
            Span("a1", "tool", 1500, 1600, tool="read"),
        ],
        todos=[Todo("main", 1, "blocked", 500, 4000, "Ship it"), Todo("main", 1, "completed", 4000, None, "Ship it")],
    )
