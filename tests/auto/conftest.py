import pytest


class AutoSession:
    """An auto-mode gate in a committed project. Commands are evaluated, never executed."""

    def __init__(self, project_fixture):
        self.fixture = project_fixture
        self.gate = project_fixture.create_gate("auto")

    def get_verdict(self, call, tool_input=None):
        """`call` is a Bash command, or the name of a tool if `tool_input` is given."""
        return self.gate.check(*self.build_call(call, tool_input)).verdict

    def record_call(self, call, tool_input=None, approved=False):
        self.get_verdict(call, tool_input)
        self.gate.note_result(*self.build_call(call, tool_input), approved=approved)

    @staticmethod
    def build_call(call, tool_input):
        return ("Bash", {"command": call}) if tool_input is None else (call, tool_input)


@pytest.fixture
def session(fixture):
    fixture.write({"src/app.py": "x = 1\n", ".gitignore": "dist\n.env*\n"})
    fixture.commit()
    return AutoSession(fixture)
