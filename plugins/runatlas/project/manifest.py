"""What a role may do now. It is derived from the method each time, so it cannot go stale."""

from msgspec import Struct

from runatlas.errors import RunatlasError
from runatlas.project.graph import Graph
from runatlas.project.method.parts import Action, Grant, Lifecycle, Method
from runatlas.project.policy.actions import built_in_actions
from runatlas.project.record import LINK, bare_name
from runatlas.project.rules.tree import Rule
from runatlas.project.spelling import choices

MCP_TOOLS = ("query", "show", "emit", "invoke", "manifest", "sessions", "search", "session", "blame")


class Permit(Struct, frozen=True):
    """An action or a link type that the role may use."""

    name: str
    about: str
    object: str | None
    parameters: dict[str, str]
    only_where: tuple[str, ...] = ()
    """Empty if the grant is outright."""
    objects: tuple[str, ...] = ()
    """What those paths reach today."""


class Guardrail(Struct, frozen=True):
    """A rule in words."""

    rule: str
    priority: float
    when: str
    then: tuple[str, ...]


class Step(Struct, frozen=True, rename={"source": "from", "target": "to"}):
    """A transition, and whether the role may make it."""

    source: str
    target: str
    roles: tuple[str, ...]
    guards: tuple[str, ...]
    allowed: bool


class Course(Struct, frozen=True):
    """A lifecycle as one role meets it."""

    states: tuple[str, ...]
    initial: str
    transitions: tuple[Step, ...]


class Manifest(Struct, frozen=True):
    """All that a role is told of the method."""

    role: str | None
    role_provenance: str
    method_version: str
    skills: tuple[str, ...]
    object_types: dict[str, dict[str, str]]
    actions: tuple[Permit, ...]
    links: tuple[Permit, ...]
    guardrails: tuple[Guardrail, ...]
    lifecycles: dict[str, Course]
    mcp_tools: tuple[str, ...]


def require_role(role: str | None, method: Method) -> None:
    """A misspelt role would get a manifest, or a server, that can do next to nothing."""
    if role and method.roles and not any(grant.held_by(role) and grant.role != "*" for grant in method.grants or ()):
        raise RunatlasError(f'access.yml has no role "{role}"; {choices(role, method.roles)}')


def manifest(role: str | None, graph: Graph) -> Manifest:
    """What a role may do under the method, and the rules that it will meet."""
    method, names = graph.method, graph.method.names
    offered = [action for action in (built_in_actions(method) | method.actions).values() if action.name != LINK]
    usable = {action.name: permit for action in offered if (permit := _permit(action, action.name, role, graph))}
    links = [
        permit for action in _link_actions(method) if (permit := _permit(action, f"{LINK}:{action.name}", role, graph))
    ]
    moves = [action for action in offered if action.name in usable]
    types = method.ontology.objects if method.ontology else {action.object: {} for action in moves if action.object}
    return Manifest(
        role=role,
        role_provenance="declared",
        method_version=method.version,
        skills=tuple(bare_name(skill) for skill in graph.neighbours(f"{names.role}:{role}", True, names.has_skill)),
        object_types={name: {key: str(field) for key, field in fields.items()} for name, fields in types.items()},
        actions=tuple(usable.values()),
        links=tuple(links),
        guardrails=tuple(map(guardrail, method.rules)),
        lifecycles={name: course(name, lifecycle, role, moves) for name, lifecycle in method.lifecycles.items()},
        mcp_tools=MCP_TOOLS,
    )


def guardrail(rule: Rule) -> Guardrail:
    """A rule as a manifest shows it."""
    return Guardrail(rule.name, rule.priority, rule.when, tuple(f"{verb}: {message}" for verb, message in rule.verbs))


def course(type_name: str, lifecycle: Lifecycle, role: str | None, actions: list[Action]) -> Course:
    """A step is allowed if it is open to the role, and one of the role's actions can ask for it."""
    own = (effect for action in actions if action.object == type_name for effect in action.effects)
    asked = {effect.values["to"] for effect in own if effect.kind == "transition"}
    steps = tuple(
        Step(
            step.source,
            step.target,
            step.roles,
            tuple(map(str, step.guards)),
            step.open_to(role) and any("$" in target or target == step.target for target in asked),
        )
        for step in lifecycle.transitions
    )
    return Course(lifecycle.states, lifecycle.initial, steps)


def _link_actions(method: Method) -> list[Action]:
    if method.ontology:
        return [
            Action(name, "", name, {}, (), f"From {', '.join(kind.sources)} to {', '.join(kind.targets)}.")
            for name, kind in method.ontology.links.items()
        ]
    granted = (bare_name(grant.move) for grant in method.grants or () if grant.move.startswith(f"{LINK}:"))
    return [Action(name, "", name, {}, (), "Between any two objects.") for name in dict.fromkeys(["*", *granted])]


def _permit(action: Action, move: str, role: str | None, graph: Graph) -> Permit | None:
    grants = (Grant("*", "*"),) if graph.method.grants is None else graph.method.grants
    held = [grant for grant in grants if grant.held_by(role) and grant.covers(move)]
    if not held:
        return None
    paths = [grant.condition for grant in held if grant.condition] if all(grant.condition for grant in held) else []
    reached = {name for path in paths for name in graph.reach(f"{graph.method.names.role}:{role}", path)}
    parameters = {name: str(field) for name, field in action.parameters.items()} if action.object else {}
    return Permit(
        action.name, action.about, action.object or None, parameters, tuple(map(str, paths)), tuple(sorted(reached))
    )
