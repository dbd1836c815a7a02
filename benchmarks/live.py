"""Times a new step's way to the screen under `serve`, in Chromium: `python benchmarks/live.py SOURCE`.

It serves SOURCE, which it only reads, beside one made-up Claude Code session that it adds steps to.
"""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

SESSION = "11111111-1111-4111-8111-111111111111"
TRIES = 5
QUIET_S = 6


class Transcript:
    """A running session, in which each step is a turn."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / "-work-shop" / f"{SESSION}.jsonl"
        self._file.parent.mkdir(parents=True)
        self._turns = 0

    def add_step(self) -> str:
        """Returns the selector of the step's row."""
        self._turns += 1
        reply = {"id": f"msg_{self._turns}", "model": "claude-sonnet-4-5", "content": [{"type": "text", "text": "Ok."}]}
        common = {"sessionId": SESSION, "cwd": "/work/shop", "timestamp": datetime.now(UTC).isoformat()}
        with self._file.open("a") as file:
            for role, message in (("user", {"content": "Go on."}), ("assistant", reply)):
                record = {"type": role, "uuid": f"{role}-{self._turns}", "message": {"role": role} | message}
                print(json.dumps(common | record), file=file)
        return f"#turn-{self._turns}"


@contextmanager
def serving(folder: Path, sources: list[Path]) -> Iterator[str]:
    """Runs `runatlas serve` in a folder that is also its home, and gives its address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-m", "runatlas", "serve", "-a", address, *(f"--source={path}" for path in sources)]
    scratch = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"), str(folder))
    with subprocess.Popen(command, cwd=folder, env=os.environ | scratch) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"http://{address}/"):
                    break
                time.sleep(0.2)
            yield f"http://{address}/"
        finally:
            server.terminate()


def seconds_to_screen(page: Page, transcript: Transcript) -> float:
    started = time.perf_counter()
    page.wait_for_selector(transcript.add_step(), timeout=300_000)
    return time.perf_counter() - started


def main(source: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        transcript = Transcript(folder / "live")
        transcript.add_step()
        with serving(folder, [source.resolve(), folder / "live"]) as url, sync_playwright() as playwright:
            program = os.environ.get("CHROMIUM") or shutil.which("chromium-headless-shell") or shutil.which("chromium")
            page = playwright.chromium.launch(executable_path=program).new_page()
            page.goto(f"{url}atlas/sessions/{SESSION}/")
            for name, pause_s in (("After a quiet spell", QUIET_S), ("Straight after an update", 0)):
                times = []
                for _ in range(TRIES):
                    time.sleep(pause_s)
                    times.append(seconds_to_screen(page, transcript))
                print(f"{name:28}median {statistics.median(times):5.1f} s, longest {max(times):5.1f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
