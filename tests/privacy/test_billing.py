import pytest

from runatlas.analysis.price_table import load_table
from runatlas.privacy.billing import public_provider, public_tier


def test_every_provider_of_the_price_table_keeps_its_name():
    ids = [provider.id for provider in load_table().providers]
    assert [public_provider(id_) for id_ in ids] == ids


@pytest.mark.parametrize(("name", "shown"), [("acme-gateway", "other"), ("anns-ollama", "local"), (None, None)])
def test_a_users_name_for_a_provider_is_hidden(name, shown):
    assert public_provider(name) == shown


def test_an_unknown_tier_is_hidden_and_not_taken_for_the_standard_one():
    assert [public_tier(tier) for tier in ("flex", "acme", None)] == ["flex", "other", None]
