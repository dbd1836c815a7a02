"""The words for who served a response, and how. Users name their own gateways, so only public names pass."""

import re

_OTHER = "other"
_PROVIDER_NAMES = """
    amazon-bedrock anthropic arcee avian aws azure azure-openai-responses baseten cerebras cloudflare cohere cursor
    databricks deepseek doubleword elevenlabs fireworks fireworks-ai github-copilot google google-vertex
    google-vertex-anthropic groq huggingface_cerebras huggingface_fireworks-ai huggingface_groq
    huggingface_hyperbolic huggingface_nebius huggingface_novita huggingface_nscale huggingface_ovhcloud
    huggingface_publicai huggingface_sambanova huggingface_together meta minimax mistral modal moonshotai novita
    openai openai-codex openai-decisions openrouter ovhcloud perplexity quicksilverpro together togetherai typesafe
    voyageai x-ai xai zai zhipuai
"""
_PROVIDERS = frozenset(_PROVIDER_NAMES.split())
LOCAL_PROVIDER = re.compile(r"ollama|lm.?studio|llama.?cpp|vllm|mlx|local")
_TIERS = frozenset({"auto", "batch", "fast", "flex", "priority", "scale", "ultrafast"})
_REGIONS = frozenset({"eu", "us"})
_MISS_REASONS = frozenset(
    {"expired", "messages_changed", "model_changed", "previous_message_not_found", "system_changed", "tools_changed"}
)


def public_provider(provider: str | None) -> str | None:
    """Any other than a public one is `local` or `other`, which is all that its price depends on."""
    if not provider:
        return None
    name = provider.lower()
    if name in _PROVIDERS:
        return name
    return "local" if LOCAL_PROVIDER.search(name) else _OTHER


def public_tier(tier: str | None) -> str | None:
    """One that is not known stays a departure from the standard tier."""
    return tier if tier is None or tier in _TIERS else _OTHER


def public_region(region: str | None) -> str | None:
    """One that is not known stays a region."""
    return region if region is None or region in _REGIONS else _OTHER


def public_miss_reason(reason: str | None) -> str | None:
    """Why a request missed the cache. One that is not known still says that the harness gave a reason."""
    return reason if reason is None or reason in _MISS_REASONS else _OTHER
