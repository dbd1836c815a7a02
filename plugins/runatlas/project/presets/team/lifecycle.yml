# The states of each type and the steps between them. `roles` limits a step, and `guard` is a path
# from the object that must exist in the graph.
Decision:
  states: [proposed, accepted, rejected, superseded]
  initial: proposed
  transitions:
    - {from: proposed, to: accepted}
    - {from: proposed, to: rejected}
    - {from: accepted, to: superseded}

Feature:
  states: [proposed, accepted, in_progress, shipped, superseded]
  initial: proposed
  transitions:
    - {from: proposed, to: accepted}
    - from: accepted
      to: in_progress
      guard: Feature <-motivates- Decision[accepted]
    - {from: in_progress, to: shipped}
    - {from: [proposed, accepted, in_progress, shipped], to: superseded}

Task:
  states: [proposed, active, blocked, done]
  initial: proposed
  transitions:
    - {from: proposed, to: active}
    - {from: active, to: blocked}
    - {from: blocked, to: active}
    - from: active
      to: done
      roles: [integrator, manager]
      guard: Task -closed_by-> Commit

API:
  states: [active, deprecated]
  initial: active
  transitions:
    - {from: active, to: deprecated}
