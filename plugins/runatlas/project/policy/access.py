"""May this role make this move on this object?"""

from runatlas.project.graph import Graph
from runatlas.project.policy.refusal import Refusal
from runatlas.project.spelling import choices, either


def check_access(role: str | None, move: str, name: str, graph: Graph) -> None:
    """Raises `Refusal` unless a grant lets the role make the move. Without grants, all may."""
    method = graph.method
    if method.grants is None:
        return
    offered = [grant for grant in method.grants if grant.covers(move)]
    held = [grant for grant in offered if grant.held_by(role)]
    actor = f"{method.names.role}:{role}"
    # Walked from the object, which has few links where a role may reach thousands.
    if any(not grant.condition or actor in graph.reach(name, grant.condition.backwards()) for grant in held):
        return
    allowed = dict.fromkeys(grant.role for grant in offered if not grant.condition)
    remedy = f"Ask {either(allowed)}" if allowed else "Grant it in method/access.yml"
    if role is None:
        raise Refusal(f"{move} needs a role; give --role or set RUNATLAS_ROLE. {remedy}.")
    if held:
        paths = either(f"`{grant.condition}`" for grant in held)
        raise Refusal(
            f"{role} may use {move} only where {paths} leads from {actor}, and none leads to {name}. {remedy}."
        )
    if role not in method.roles:
        raise Refusal(
            f'{move} is not granted to "{role}", which is no role in access.yml; {choices(role, method.roles)}'
        )
    raise Refusal(f"{role} may not use {move}. {remedy}.")
