import pytest

from sayso import hosts


@pytest.fixture(autouse=True)
def clear_agent_variables(monkeypatch):
    for name in hosts.HOST_NAMES:
        monkeypatch.delenv(hosts.load_host(name).shell_variable, raising=False)


@pytest.fixture(params=hosts.HOST_NAMES)
def host(request):
    return request.param


@pytest.fixture
def policy(fixture):
    """One policy for every agent, in a trusted repository."""
    fixture.write({"secret.txt": "the-hidden-word\n", "notes.txt": "the-open-word\n", "src/deep/a.txt": "a\n"})
    fixture.write_settings(
        allow=["Bash(touch allowed*)", "Edit(/open/**)"],
        ask=["Bash(touch asked*)", "Edit(/asked.txt)"],
        deny=["Bash(touch denied*)", "Read(/secret.txt)", "Edit(/locked.txt)"],
    )
    fixture.commit()
    fixture.set_trusted()
    return fixture
