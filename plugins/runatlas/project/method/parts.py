"""What a method is made of, once its files are read. A part whose file is absent is None, and permits everything."""

from fnmatch import fnmatchcase
from typing import Literal

from runatlas.model import Record
from runatlas.project.method.fields import Field
from runatlas.project.method.paths import GraphPath
from runatlas.project.rules.tree import Rule
from runatlas.project.spelling import find

Cardinality = Literal["one-to-one", "one-to-many", "many-to-one", "many-to-many"]
EffectKind = Literal["create", "set", "link", "transition"]
TITLE = "title"
"""A property of every object, and a parameter of every action that creates one."""
GONE = "gone"
"""True on inventory that the last import no longer found in the code."""


class Names(Record, frozen=True):
    """What the project calls the few things that commands must find. The defaults are in `presets/names.yml`."""

    decision: str
    capability: str
    module: str
    commit: str
    role: str
    skill: str
    exposes: str
    has_skill: str
    supersedes: str
    retired: str


class LinkType(Record, frozen=True):
    """The object types that a kind of link may join, and how many of each."""

    sources: tuple[str, ...]
    targets: tuple[str, ...]
    cardinality: Cardinality = "many-to-many"


class Ontology(Record, frozen=True):
    """The object types with their properties, and the link types."""

    objects: dict[str, dict[str, Field]]
    links: dict[str, LinkType]


class Effect(Record, frozen=True):
    """One thing that an action does."""

    kind: EffectKind
    values: dict[str, str]
    """Properties; `type`, `from` and `to` of a link; or `to` of a transition. `$name` stands for a parameter."""


class Action(Record, frozen=True):
    """A move that the method offers on one type of object."""

    name: str
    object: str
    relation_type: str
    parameters: dict[str, Field]
    effects: tuple[Effect, ...]
    about: str = ""

    @property
    def creates(self) -> bool:
        """Whether the action makes its object."""
        return any(effect.kind == "create" for effect in self.effects)


class Transition(Record, frozen=True):
    """A step from one state to another, with who may take it and when."""

    source: str
    target: str
    roles: tuple[str, ...] = ()
    guards: tuple[GraphPath, ...] = ()
    """Each starts at the object that moves."""

    def open_to(self, role: str | None) -> bool:
        """Whether the role may make this transition. With no roles listed, all may."""
        return not self.roles or any(fnmatchcase(role or "", pattern) for pattern in self.roles)


class Lifecycle(Record, frozen=True):
    """The states of a type of object, and the steps between them."""

    states: tuple[str, ...]
    initial: str
    transitions: tuple[Transition, ...]


class Grant(Record, frozen=True):
    """The right of a role to make a move, perhaps only on some objects."""

    role: str
    move: str
    """An action, `decide`, `import` or `link:<type>`. This and the role may hold wildcards."""
    condition: GraphPath | None = None
    """From the role to the object."""

    def covers(self, move: str) -> bool:
        """Whether the grant's pattern matches the move, in any letter case."""
        return fnmatchcase(move.lower(), self.move.lower())

    def held_by(self, role: str | None) -> bool:
        """Whether the grant's pattern matches the role."""
        return fnmatchcase(role or "", self.role)


class Method(Record, frozen=True):
    """All of a project's method files, read and checked."""

    version: str
    names: Names
    ontology: Ontology | None
    actions: dict[str, Action]
    lifecycles: dict[str, Lifecycle]
    grants: tuple[Grant, ...] | None
    rules: tuple[Rule, ...]
    """Highest priority first."""

    @property
    def roles(self) -> list[str]:
        """The roles that the grants name outright, without wildcards."""
        return list(dict.fromkeys(grant.role for grant in self.grants or () if not set(grant.role) & set("*?[")))

    def type_named(self, written: str) -> str | None:
        """The type as the method spells it, if the method knows it."""
        if self.ontology:
            return find(written, self.ontology.objects)
        names = self.names
        usual = (names.decision, names.capability, names.module, names.commit, names.role, names.skill)
        return find(written, [*usual, *(action.object for action in self.actions.values()), *self.lifecycles])
