# What commands call the things that they must find. `names:` in a project's ontology.yml overrides these.
decision: Decision
capability: API
module: Module
commit: Commit
role: Role
skill: Skill
exposes: exposes
has_skill: has_skill
supersedes: supersedes
retired: deprecated
