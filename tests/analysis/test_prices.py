"""Which rates a response pays: by its provider, its model and its tier."""

import pytest

from runatlas.analysis.prices import Pricer
from runatlas.analysis.session import SessionReport
from runatlas.analysis.spend import Spend
from runatlas.model import Agent, Edge, ReportedCost, Trace, Usage
from tests.running import report_of, run
from tests.transcripts import Session, tokens

NOVEMBER_2026_MS = 1_794_000_000_000
SONNET = "claude-sonnet-4-6"


def priced(model, prices=None, reported=(), **fields):
    usage = Usage("main", "key", model, **{"input": 100_000} | fields)
    return Pricer(Trace("s", "omp", NOVEMBER_2026_MS, usage=(usage,), reported=reported), prices or {}), usage


def spend_on(model, **fields):
    pricer, usage = priced(model, **fields)
    spend = Spend()
    spend.add_response(usage, pricer.charge(usage))
    return spend


@pytest.mark.parametrize(
    ("model", "fields", "cost"),
    [
        ("deepseek-r1:14b", {}, "unpriced"),
        ("deepseek/deepseek-r1:free", {}, "unpriced"),
        ("gpt-oss-20b", {"provider": "ollama"}, "unpriced"),
        ("gpt-oss-20b", {"provider": "my-openai-server"}, "unpriced"),
        (SONNET, {"provider": "ollama"}, "unpriced"),
        (f"{SONNET}-distilled", {}, "unpriced"),
        ("claude-sonnet-4-20250514", {}, "$0.30"),
        ("claude-sonnet-4-5@20250929", {"provider": "anthropic"}, "$0.30"),
        (SONNET, {"provider": "gateway"}, "$0.30"),
        (SONNET, {"provider": "gateway", "reported_usd": 7}, "$7.00"),
        (SONNET, {"provider": "anthropic", "reported_usd": 7}, "$0.30"),
        (SONNET, {"provider": "anthropic", "reported_usd": 0}, "$0.30"),
        ("z-ai/glm-4.6", {"provider": "openrouter", "reported_usd": 7}, "$7.00"),
        ("gemini-flash-latest", {"provider": "google", "reported_usd": 7}, "$7.00"),
        (SONNET, {"region": "us"}, "$0.33"),
        (SONNET, {"region": "moon"}, "at least $0.30"),
        (SONNET, {"tier": "batch"}, "$0.15"),
        (SONNET, {"tier": "flex"}, "unpriced"),
        ("claude-opus-4-6", {"fast": True}, "at least $0.50"),
        ("claude-opus-4-6", {"fast": True, "reported_usd": 3}, "$3.00"),
        ("claude-opus-4-8", {"fast": True}, "$1.00"),
        ("claude-opus-4-8", {"fast": True, "prices": {"claude-opus-4-8": (4, None, None, None, None)}}, "$0.80"),
        ("gpt-5.4", {"provider": "openai-codex"}, "$0.25"),
        ("gpt-5.4", {"provider": "openai", "tier": "priority"}, "$0.50"),
        ("gpt-5.4", {"provider": "openai", "cache_read": 200_000}, "$0.60"),
        ("gemini-2.5-pro", {"provider": "google", "cache_read": 200_000}, "$0.30"),
    ],
)
def test_a_price_follows_provider_model_and_tier(model, fields, cost):
    assert spend_on(model, **fields).cost == cost


SHORT = {"input": 100_000, "cache_read": 100_000, "output": 10_000}


@pytest.mark.parametrize(
    ("provider", "model", "fields", "usd"),
    [
        ("openai", "gpt-5.2-codex", {}, 0.175 + 0.0175 + 0.14),
        ("openai", "gpt-5.1-codex-max", {}, 0.125 + 0.0125 + 0.10),
        ("azure-cognitive-services", "gpt-5.2-codex", {}, 0.175 + 0.0175 + 0.14),
        ("openai", "gpt-5.5", {"tier": "flex"}, 0.25 + 0.025 + 0.15),
        ("openai", "gpt-6.2-sol", {"cache_write_5m": 10_000}, 0.20 + 0.01 + 0.10 + 0.025),
        # One token past the threshold makes the whole request dearer. Output is no part of the context.
        ("openai", "gpt-5.5", {"cache_read": 172_000}, 0.50 + 0.086 + 0.30),
        ("openai", "gpt-5.5", {"cache_read": 172_001}, 1.00 + 0.172001 + 0.45),
        ("google", "gemini-3.1-pro-preview", {}, 0.20 + 0.02 + 0.12),
        ("google", "gemini-3.1-pro-preview", {"cache_read": 100_001}, 0.40 + 0.0400004 + 0.18),
        ("google", "gemini-3.1-pro-preview-customtools", {}, 0.20 + 0.02 + 0.12),
        ("google", "models/gemini-2.5-flash", {}, 0.03 + 0.003 + 0.025),
        ("google-vertex", "gemini-2.5-flash-lite", {}, 0.01 + 0.001 + 0.004),
        ("xai", "grok-code-fast-1", {}, 0.02 + 0.002 + 0.015),
        ("moonshotai", "kimi-k2.5", {}, 0.06 + 0.01 + 0.03),
        ("zai", "glm-4.7", {}, 0.06 + 0.011 + 0.022),
        ("opencode", "kimi-k2.5", {"reported_usd": 0.5}, 0.5),
        ("opencode", "big-pickle", {"reported_usd": 0}, None),
        ("moonshotai-cn", "kimi-k2.5", {}, None),
        ("zai-coding-plan", "glm-4.7", {}, None),
        ("openai", "gpt-5.3-codex-spark", {}, None),
        ("openai", "gpt-6.2-sol-imagined", {}, None),
        ("openai", "codex-auto-review", {}, None),
        ("azure", "our-deployment", {}, None),
        ("google", "gemini-2.5-pro-imagined", {}, None),
        ("google", "auto", {}, None),
    ],
)
def test_other_providers_are_priced_by_the_same_rules(provider, model, fields, usd):
    spend = spend_on(model, provider=provider, **SHORT | fields)
    if usd is None:
        assert (spend.cost, spend.unpriced_tokens) == ("unpriced", 210_000)
    else:
        assert (spend.usd, spend.unpriced_tokens) == (pytest.approx(usd), 0)


def test_delegation_is_compared_with_the_parents_provider():
    agents = (Agent("main", "main", "main"), Agent("a1", "a1", "subagent"))
    usage = (
        Usage("main", "one", "kimi-k2.5", input=1, provider="moonshotai"),
        Usage("a1", "two", "gemini-2.5-flash", input=100_000, provider="google"),
    )
    spawn = Edge("spawn", "main", "a1", source="parent_id")
    trace = Trace("s", "opencode", NOVEMBER_2026_MS, agents=agents, edges=(spawn,), usage=usage)
    assert SessionReport(trace, False, {}).costs.savings_usd == {"a1": pytest.approx(0.06 - 0.03)}


def test_a_partial_price_leaves_the_other_tokens_to_the_harness():
    reported = (ReportedCost("new", 2, (100_000, 0, 1_000_000, 0, 0)),)
    prices = {"new": (20, 100, None, None, None)}
    spend = spend_on("new", cache_read=1_000_000, reported=reported, prices=prices)
    assert (spend.cost, spend.unpriced_tokens, spend.cost_rule) == ("$3.00", 0, "partly harness's total")


def test_the_rates_paid_are_those_of_the_requests_size_or_of_the_harness():
    pricer, usage = priced("gpt-5.4", provider="openai", cache_read=200_000)
    assert pricer.rates_paid(usage)[:3] == pytest.approx((5e-6, 22.5e-6, 0.5e-6))
    pricer, usage = priced("new", reported_usd=1)
    assert pricer.rates_paid(usage)[:3] == pytest.approx((1e-5, 5e-5, 1e-6))
    pricer, usage = priced("new")
    assert pricer.rates_paid(usage).input is None


@pytest.mark.parametrize(
    ("terms", "cost"),
    [
        ({"inference_geo": "us"}, "$0.33"),
        ({"inference_geo": "not_available", "service_tier": "standard"}, "$0.30"),
        ({"inference_geo": "global", "service_tier": "priority"}, "at least $0.30"),
    ],
)
def test_a_transcript_gives_region_and_tier(tmp_path, terms, cost):
    main = Session().main.prompt(0).reply(1, model=SONNET, usage=tokens(0, 100_000, **terms))
    assert report_of(main.session, tmp_path, level="structure").costs.total.cost == cost


def test_the_cost_page_names_a_missing_rate_and_its_session(tmp_path):
    main = Session().main.prompt(0).reply(1, model="claude-opus-4-6", usage=tokens(speed="fast"))
    source = main.session.write(tmp_path / "projects")
    run("build", "--source", source, "--store", tmp_path / "store.db", "--site-dir", tmp_path / "site")
    (page,) = (tmp_path / "site").rglob("cost/index.html")
    table = page.read_text("utf-8").partition('id="unpriced"')[2].partition("</table>")[0]
    assert ">fast mode<" in table
    assert f"sessions/{main.session.id}/" in table
