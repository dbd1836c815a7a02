# Object types with their properties, and the links between them. Every object also has a title.
objects:
  Role: {}
  Skill: {}
  Discussion: {}
  Decision:
    description: text
  Feature:
    description: text
  ChangeRequest:
    description: text
    merged: boolean
  Task:
    description: text
    priority: {type: enum, values: [low, normal, high]}
    due: date
  Module:
    description: text
  API:
    description: {type: text, required: true}
    signature: string
  Commit: {}

links:
  produces: {from: [Discussion, Role, Task], to: [Decision, Feature, ChangeRequest, Task, API]}
  motivates: {from: Decision, to: [Feature, ChangeRequest, Task, API]}
  supersedes: {from: [Decision, Feature, API], to: [Decision, Feature, API]}
  implements: {from: [Task, ChangeRequest, Commit, Module, API], to: [Feature, ChangeRequest, Decision]}
  closed_by: {from: [Task, ChangeRequest], to: Commit}
  owns: {from: Role, to: Module}
  exposes: {from: Module, to: API, cardinality: one-to-many}
  depends_on: {from: [Feature, Task, Module, API], to: [Feature, Task, Module, API]}
  has_skill: {from: Role, to: Skill}
  applies_to: {from: [Decision, ChangeRequest, Skill], to: [Feature, Task, Module, API]}
