"""Talks to `runatlas mcp` as an agent's harness does."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
from mcp import Client, StdioServerParameters


def with_client(conversation, *options):
    """Starts the server with these options, and returns what `await conversation(client)` gives."""
    arguments = ["-m", "runatlas", "mcp", *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def connect():
        async with Client(server) as client:
            return await conversation(client)

    # The browser tests leave an event loop running in the main thread.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, connect).result()
