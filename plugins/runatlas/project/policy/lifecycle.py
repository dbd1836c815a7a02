"""Is this a step that the object's lifecycle has, for this role, with its guards met?"""

import msgspec

from runatlas.project.graph import Graph
from runatlas.project.method.parts import Action, Transition
from runatlas.project.policy.refusal import Refusal
from runatlas.project.record import IMPORT, Effects
from runatlas.project.spelling import choices, either
from runatlas.project.state import Node


def check_lifecycle(action: Action, role: str | None, node: Node, effects: Effects, graph: Graph) -> Effects:
    """Returns the effects, with the initial state if they make a new object."""
    lifecycle = graph.method.lifecycles.get(node.type)
    if not lifecycle:
        return effects
    new = not node.origin and (action.creates or action.name == IMPORT)
    target = effects.state
    if target is None or (new and target == lifecycle.initial):
        return msgspec.structs.replace(effects, state=lifecycle.initial) if new else effects
    if target not in lifecycle.states:
        raise Refusal(f'{node.type} has no state "{target}"; {choices(target, lifecycle.states)}')
    # A state that the method has since dropped must not trap the object.
    sources = [s if s in lifecycle.states else lifecycle.initial for s in node.claimed_states or [node.state or ""]]
    # A contest is settled by going on from either claim, or by stating one again with the right to enter it.
    restates = target in node.claimed_states
    steps = [step for step in lifecycle.transitions if step.target == target and (restates or step.source in sources)]
    if restates and not steps:
        return effects
    if not steps:
        onward = dict.fromkeys(step.target for step in lifecycle.transitions if step.source in sources)
        remedy = f"from there it can go to {either(onward)}" if onward else "that state is final"
        raise Refusal(f"{node.name} cannot go from {either(sources)} to {target}; {remedy}.")
    obstacles = [_obstacles(step, role, node, effects, graph) for step in steps]
    if all(obstacles):
        raise Refusal(*min(obstacles, key=len))
    return effects


def _obstacles(step: Transition, role: str | None, node: Node, effects: Effects, graph: Graph) -> list[str]:
    obstacles = []
    if not step.open_to(role):
        obstacles.append(f"Only {either(step.roles)} may move {node.name} from {step.source} to {step.target}.")
    for guard in step.guards:
        if not graph.reach(node.name, guard, effects.links):
            far = guard.stops[-1]
            wanted = f"{far.type} that is {either(far.states)}" if far.states else far.type
            obstacles.append(
                f"{node.name} enters {step.target} only if `{guard}` holds; first link it with a {wanted}."
            )
    return obstacles
