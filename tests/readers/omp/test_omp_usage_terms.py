from tests.readers.omp.builder import entry, header, prompt, read, reply, write


def reply_from(t, **fields):
    record = reply(t)
    record["message"].update(fields)
    return record


def test_a_response_has_its_provider_its_tier_and_the_model_that_answered(tmp_path):
    write(
        tmp_path,
        None,
        header(),
        prompt(1),
        reply_from(2, provider="openrouter", model="auto", responseModel="openai/gpt-5.4"),
        entry(3, "service_tier_change", serviceTier={"openai": "flex"}),
        reply_from(4, provider="openai", model="gpt-5.4"),
        reply_from(5, provider="anthropic", model="claude-opus-4-8"),
        entry(6, "service_tier_change", serviceTier="priority"),
        reply_from(7, provider="anthropic", model="claude-opus-4-8"),
    )
    assert [(usage.provider, usage.model, usage.tier, usage.fast) for usage in read(tmp_path).usage] == [
        ("openrouter", "openai/gpt-5.4", None, False),
        ("openai", "gpt-5.4", "flex", False),
        ("anthropic", "claude-opus-4-8", None, False),
        ("anthropic", "claude-opus-4-8", None, True),
    ]
