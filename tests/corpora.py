"""The folders of the reference corpus that tests read. One is added here when runatlas can read it."""

CORPORA = (
    "corpus/claude-code",
    "corpus/codex/recorded",
    "corpus/gemini",
    "corpus/omp",
    "corpus/opencode",
    "corpus/recorded",
)

CASES_WITH_TRUTH = (
    "cases/advisor-usage",
    "cases/damaged-lines",
    "cases/deep-chain",
    "cases/five-joins",
    "cases/forked-session",
    "cases/markup-in-text",
    "cases/missing-results",
    "cases/no-request-id",
    "cases/odd-text",
    "cases/parent-loop",
    "cases/replayed-history",
    "cases/reused-message-id",
    "cases/same-agent-id",
    "cases/streamed-usage",
)

WITH_TRUTH = (
    "corpus/codex/recorded",
    "corpus/gemini",
    "corpus/omp",
    "corpus/opencode",
    "corpus/recorded",
    *CASES_WITH_TRUTH,
)

# It is large, so it is read once, by the fixture `team`, and is not among the CORPORA.
TEAM = "corpus/team"

# A real session that lies among recorded ones, and that their truth.json does not describe.
WITHOUT_TRUTH = {"corpus/omp": "d703a1a9"}
