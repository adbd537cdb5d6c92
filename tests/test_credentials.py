import pytest

from sayso.credentials import list_credential_paths
from sayso.locations import Locations


@pytest.mark.parametrize(
    "name", [".netrc", ".databrickscfg", ".config/doctl/config.yaml", "Library/Application Support/Firefox/logins.json"]
)
def test_credential_store_is_denied_in_auto_mode_and_listed_for_sandbox(fixture, name):
    path = str(fixture.home / name)
    assert fixture.create_gate("auto").check("Bash", {"command": f"cat '{path}'"}).verdict == "deny"
    assert any(f"{path}/".startswith(f"{store}/") for store in list_credential_paths(Locations(fixture.home)))
