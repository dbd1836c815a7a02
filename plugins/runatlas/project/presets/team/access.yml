# Who may do what. Whatever is not granted here is denied. A role is declared, not authenticated.
"*":
  - import

manager:
  - "*"

architect:
  - decide
  - RecordDecision
  - ApproveArchitecture
  - AdvanceDecision
  - AdvanceFeature
  - Create*
  - ProposeAPI
  - DeprecateAPI
  - link:*

developer:
  - decide
  - RecordDecision
  - Create*
  - ProposeAPI
  - AdvanceTask
  - allow: [link:produces, link:motivates, link:implements, link:closed_by, link:depends_on, link:applies_to]
  - {allow: DeprecateAPI, if: Role -owns-> Module -exposes-> API}

integrator:
  - decide
  - RecordDecision
  - AdvanceTask
  - allow: [link:produces, link:implements, link:closed_by, link:depends_on, link:applies_to]
  - {allow: DeprecateAPI, if: Role -owns-> Module -exposes-> API}

devop:
  - decide
  - RecordDecision
  - AdvanceTask
  - allow: [link:produces, link:implements, link:closed_by, link:depends_on, link:applies_to]
  - {allow: DeprecateAPI, if: Role -owns-> Module -exposes-> API}

production-engineer:
  - decide
  - RecordDecision
  - AdvanceTask
  - MergeToMain
  - allow: [link:produces, link:implements, link:closed_by, link:depends_on, link:applies_to]
  - {allow: DeprecateAPI, if: Role -owns-> Module -exposes-> API}
