# What can be done. Effects are data: create, set, link and transition. `$name` stands for a parameter,
# and an effect whose optional parameter is left out is skipped.
RecordDecision:
  about: Put a decision forward.
  object: Decision
  parameters:
    description: text
  effects:
    - create: {description: $description}

ApproveArchitecture:
  about: Accept a proposed decision.
  object: Decision
  effects:
    - transition: accepted

AdvanceDecision:
  about: Reject a decision, or mark it as superseded.
  object: Decision
  parameters:
    to: {type: string, required: true}
  effects:
    - transition: $to

CreateFeature:
  about: Propose a feature.
  object: Feature
  parameters:
    description: text
  effects:
    - create: {description: $description}

AdvanceFeature:
  about: Move a feature to its next state.
  object: Feature
  parameters:
    to: {type: string, required: true}
  effects:
    - transition: $to

CreateTask:
  about: Propose a task.
  object: Task
  parameters:
    description: text
    priority: {type: enum, values: [low, normal, high]}
    due: date
    feature: string
  effects:
    - create: {description: $description, priority: $priority, due: $due}
    - link: {type: implements, to: "Feature:$feature"}

AdvanceTask:
  about: Move a task to its next state.
  object: Task
  parameters:
    to: {type: string, required: true}
  effects:
    - transition: $to

CreateChangeRequest:
  about: Ask for a change.
  object: ChangeRequest
  parameters:
    description: text
  effects:
    - create: {description: $description}

MergeToMain:
  about: Record that a change request was merged.
  object: ChangeRequest
  effects:
    - set: {merged: true}

ProposeAPI:
  about: Say what you mean to build, before you build it.
  object: API
  relation_type: CREATE_API
  parameters:
    description: {type: text, required: true}
    module: string
    signature: string
  effects:
    - create: {description: $description, signature: $signature}
    - link: {type: exposes, from: "Module:$module"}

DeprecateAPI:
  about: Take an API out of the live inventory.
  object: API
  parameters:
    decision: string
  effects:
    - transition: deprecated
    - link: {type: applies_to, from: "Decision:$decision"}
