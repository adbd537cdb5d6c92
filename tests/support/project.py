"""Temporary directories for one test: a project, a home, a directory outside both, and managed settings."""

import json
import subprocess

from sayso import Gate

LAYER_FILES = {
    "project": "{project}/.claude/settings.json",
    "local": "{project}/.claude/settings.local.json",
    "user": "{home}/.claude/settings.json",
    "managed": "{managed}/managed-settings.json",
}


class ProjectFixture:
    def __init__(self, root):
        self.project, self.home, self.outside, self.managed = (
            root / name for name in ("project", "home", "outside", "managed")
        )
        for directory in (self.project, self.home, self.outside, self.managed):
            directory.mkdir(exist_ok=True)

    def expand_placeholders(self, value):
        """Return `value` with `{project}`, `{home}`, `{outside}` and `{managed}` replaced in every string."""
        text = json.dumps(value)
        for name in ("project", "home", "outside", "managed"):
            text = text.replace(f"{{{name}}}", str(getattr(self, name)))
        return json.loads(text)

    def write(self, files):
        """Each path, relative to the project, maps to text, `{"dir": True}` or `{"symlink": target}`."""
        for name, content in self.expand_placeholders(files).items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_bytes(content.encode())
            elif "symlink" in content:
                path.symlink_to(content["symlink"])
            else:
                path.mkdir(exist_ok=True)

    def write_settings(self, layer="project", content=None, **permissions):
        self.write({LAYER_FILES[layer]: json.dumps(content or {"permissions": permissions}, indent=2)})

    def set_trusted(self, trusted=True):
        self.write(
            {"{home}/.claude.json": json.dumps({"projects": {"{project}": {"hasTrustDialogAccepted": trusted}}})}
        )

    def git(self, *args):
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        subprocess.run(["git", *identity, *args], cwd=self.project, check=True, capture_output=True)

    def commit(self):
        """Commit all files on `main`, as pushed to `origin`."""
        if not (self.project / ".git/HEAD").exists():
            self.git("init", "-q", "-b", "main")
            self.git("remote", "add", "origin", "https://example.com/project.git")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "start")
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")

    def create_gate(self, mode="default", **options):
        options.setdefault("trusted", True)
        return Gate(self.project, mode, home=self.home, managed_dir=self.managed, **options)

    def get_verdict(self, command, mode="default", **permissions):
        """Return the verdict on a Bash command under these rules."""
        gate = self.create_gate(mode, settings={"permissions": self.expand_placeholders(permissions)})
        return gate.check("Bash", {"command": self.expand_placeholders(command)}).verdict
