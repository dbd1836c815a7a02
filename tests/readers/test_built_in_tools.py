import pytest

from runatlas.privacy.tools import OTHER_TOOL, public_tool_name


@pytest.mark.parametrize(
    "tool", ["Artifact", "RemoteTrigger", "SetGoal", "propose_skills", "ListPeers", "generate_image", "vibe_spawn"]
)
def test_a_built_in_tool_keeps_its_name(tool):
    assert public_tool_name(tool) == tool
    assert public_tool_name(f"{tool}_of_ours") == OTHER_TOOL
