"""The demo's long conversation shows what fixtures/README.md says it does."""

from pathlib import Path

import runatlas
from runatlas.analysis.made import made_by
from runatlas.pipeline.sessions import ViewOptions

SAMPLES = Path(__file__).parents[1] / "fixtures/transcripts"


def test_the_long_conversation_has_each_kind_of_trouble():
    (trace,) = (trace for trace in runatlas.read(SAMPLES) if trace.id.startswith("cbb5811f"))
    report = ViewOptions("labels", (), {}).report(trace, live=False)
    found = report.diagnoses
    assert [miss.cause for miss in found.cache_misses] == ["expired", "unknown", "model_changed"]
    assert (len(found.stalls), len(found.retry_loops), len(found.rejections)) == (1, 1, 1)
    assert found.context_jump.tools == ("Read",)
    assert (len(trace.compactions), len(made_by(trace).commits)) == (1, 4)
