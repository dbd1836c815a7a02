import msgspec
import pytest

from runatlas.store.cache import open_cache

VALUES = {f"slot {number}": f"page {number} " * 3000 for number in range(3)}


@pytest.mark.parametrize("block_bytes", [512, 4096])
def test_a_zeroed_block_anywhere_is_a_miss_or_harmless(tmp_path, block_bytes):
    store, file = tmp_path / "s.db", tmp_path / "s.db.cache"
    with open_cache(store) as cache:
        for slot, value in VALUES.items():
            cache.put(slot, "key", msgspec.msgpack.encode(value))
    whole, hits = file.read_bytes(), []
    for start in range(0, len(whole), block_bytes):
        file.write_bytes(whole[:start] + bytes(block_bytes) + whole[start + block_bytes :])
        with open_cache(store) as cache:
            assert all(isinstance(slot, str) for slot in cache.slots())
            for slot, value in VALUES.items():
                found = cache.get(slot, "key", str)
                assert found in (None, value), start
                hits.append(found is not None)
    assert set(hits) == {True, False}
