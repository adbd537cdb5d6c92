"""Effects in the notation of the program data's examples. `python -m tests.support.effects COMMAND` prints them."""

import sys
import tempfile
from pathlib import Path

from sayso.effects.interpreter.evaluation import interpret_script
from sayso.model import PATH_KINDS
from sayso.workspace import Workspace


def create_example_project(root):
    project = root / "project"
    for directory in (project / "src", project / "docs", project / ".git/refs", root / "home"):
        directory.mkdir(parents=True)
    (project / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (project / "README.md").write_text("# Example\n")
    (project / "src/app.py").write_text("print(1)\n")
    return project


def list_effects(command, project):
    workspace = Workspace(str(project), str(project.parent / "home"))
    return [
        format_effect(effect, invocation, workspace)
        for invocation in interpret_script(command, str(project), workspace)
        for effect in invocation.effects
        if not (invocation.remote and effect.origin == "guess")
    ]


def format_effect(effect, invocation, workspace):
    name, target = effect.act, workspace.shorten_path(effect.target)
    if effect.kind in PATH_KINDS:
        name = f"{effect.kind}:{effect.act}" if effect.act else effect.kind
        target += "/**" if effect.tree else ""
    prefix = ("@" if invocation.remote else "") + ("?" if effect.origin in ("inferred", "guess") else "")
    return f"{prefix}{name} {target}".strip()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = create_example_project(Path(temporary_directory).resolve())
        for argument in sys.argv[1:]:
            print(argument, "=>", list_effects(argument, directory))
