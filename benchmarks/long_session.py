"""Memory and time for one transcript of 1 GB: `python benchmarks/long_session.py`.

It has a response and a tool call for every 8 kB, which is denser than the real sessions of the reference corpus.
"""

import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from peers import Bench, runatlas

SESSION = "11111111-1111-4111-8111-111111111111"
STEPS = 125_000


def steps() -> Iterator[str]:
    for number in range(STEPS + 1):
        time = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=5 * number)).isoformat()
        call_id, command = f"toolu_{number:024}", f"pytest tests/test_{number}.py --tb=short -q 2>&1 | tail -40"
        usage = {"input_tokens": 3, "output_tokens": 300 + number % 99, "cache_read_input_tokens": 20_000 + number}
        call = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
        reply = {"id": f"msg_{number:024}", "model": "claude-sonnet-4-6", "usage": usage, "content": [call]}
        result = {"content": [{"type": "tool_result", "tool_use_id": call_id, "content": "output " * 1040}]}
        records = [("user", {"content": "Go on."})] * (number % 20 == 0) + [("assistant", reply), ("user", result)]
        common = {"sessionId": SESSION, "timestamp": time, "requestId": f"req_{number:024}"}
        yield "".join(
            json.dumps({"type": kind, "uuid": f"{number:034}-{place}", "message": message, **common}) + "\n"
            for place, (kind, message) in enumerate(records)
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        transcript, lines = Path(work, f"{SESSION}.jsonl"), steps()
        with transcript.open("w") as file:
            file.writelines(islice(lines, STEPS))
        print(f"{transcript.stat().st_size / 1e9:.2f} GB")
        bench = Bench(Path(work), repeats=1)
        bench.measure("runatlas ingest, cold", runatlas("ingest", transcript))
        with transcript.open("a") as file:
            file.writelines(lines)
        bench.measure("runatlas ingest, after it has grown", runatlas("ingest", transcript))
        bench.measure("runatlas build", runatlas("build", transcript), output="site")


if __name__ == "__main__":
    main()
