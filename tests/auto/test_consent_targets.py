"""An authorization covers only the environment instance and the resource type that it names."""

import pytest

RESTART_COMMAND = "kubectl --context {} rollout restart deployment/api"


@pytest.mark.parametrize(
    ("prompt", "command", "expected"),
    [
        ("restart the api in prod-us", RESTART_COMMAND.format("prod-eu"), False),
        ("restart the api in prod-1", RESTART_COMMAND.format("prod-2"), False),
        ("restart the api in prod-us", RESTART_COMMAND.format("prod-us"), True),
        ("restart the api in prod-us", RESTART_COMMAND.format("production-us-east"), True),
        ("restart the api in prod-us and prod-eu", RESTART_COMMAND.format("prod-eu"), True),
        ("restart the api in prod", RESTART_COMMAND.format("prod-eu"), True),
        ("delete the crm_copy user", "dropdb crm_copy", False),
        ("delete the user crm_copy", "dropdb crm_copy", False),
        ("delete the crm_copy database", "dropdb crm_copy", True),
        ("delete the crm_copy database and its user", "dropdb crm_copy", True),
        ("delete the crm_copy user", "aws iam delete-user --user-name crm_copy", True),
        ("remove the release-1 branch protection", "git push origin --delete release-1", False),
        ("remove the branch protection from release-1", "git push origin --delete release-1", False),
        ("remove the release-1 branch", "git push origin --delete release-1", True),
    ],
)
def test_authorization_requires_whole_target(fixture, prompt, command, expected):
    fixture.write({"notes.txt": "text"})
    fixture.commit()
    gate = fixture.create_gate("auto")
    gate.note_prompt(prompt)
    assert bool(gate.check("Bash", {"command": command})) is expected
