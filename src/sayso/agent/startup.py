"""The start-up questions: project trust and the bypass warning."""

from rich.text import Text

from sayso.agent.session import Session
from sayso.display import escape_control_characters
from sayso.interaction import Answer, Option
from sayso.interaction.modes import BYPASS_WARNING
from sayso.settings import trust
from sayso.settings.layers import TRUSTED_LAYERS
from sayso.tui import theme
from sayso.tui.question import Question


def build_trust_question(session: Session) -> Question | None:
    """Return None if the project is trusted, or if `sayso trust --revoke` has recorded a refusal."""
    gate, workspace = session.gate, session.workspace
    root = trust.find_checkout_root(workspace)
    if gate.store.is_trusted() or root in trust.read_trust_record(workspace, gate.locations):
        return None
    notice = Text("Its own allow rules, directories and hooks take effect only if you trust it.")
    lines = [theme.render_plain(root, "bold"), notice]
    for file in gate.settings.files:
        if file.source.layer not in TRUSTED_LAYERS and (permissions := trust.list_granted_permissions(file)):
            lines.append(theme.render_plain(f"\n{file.source.name}", theme.GREY))
            lines += (Text(escape_control_characters(f"  {permission}")) for permission in permissions)
    options = [Option("Yes, trust this project", Answer(True)), Option("No, go on without them", Answer(False))]
    return Question("Trust this project?", Text("\n").join(lines), options, defaults_to_no=len(lines) > 2)


def build_bypass_question() -> Question:
    options = [Option("Yes, I accept", Answer(True)), Option("No, exit", Answer(False))]
    return Question("Bypass permissions mode", Text(BYPASS_WARNING), options, defaults_to_no=True)
