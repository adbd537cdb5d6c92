"""A session's private directory."""

import os
import subprocess


class ScratchDirectory:
    """`temp_directory` is the command's $TMPDIR. `stub_directory` is mounted on each placeholder."""

    def __init__(self) -> None:
        parent = os.environ.get("TMPDIR", "")
        parent = os.path.realpath(parent if os.path.isabs(parent) and os.access(parent, os.W_OK) else "/tmp")
        self.root = f"{parent}/sayso-{os.urandom(6).hex()}"
        self.temp_directory = self.root + "/tmp"
        self.stub_directory = self.root + "/blank"
        for directory in (self.root, self.temp_directory, self.stub_directory):
            os.mkdir(directory, 0o700)
        # `git clean` and `git stash -u` fail on an empty directory that they cannot remove, but leave an ignored one.
        with open(self.stub_directory + "/.gitignore", "w") as file:
            file.write("*\n")

    def is_intact(self) -> bool:
        """Return False if a temp file cleaner removed it, or a command with write access to /tmp replaced it."""
        paths = (self.temp_directory, self.stub_directory)
        return all(os.path.isdir(path) and os.path.realpath(path) == path for path in paths)


def remove_tree(root: str) -> None:
    """Remove `root`, including directories that a command made read-only, such as Go's module cache."""
    for command in (["rm", "-rf", "--", root], ["chmod", "-R", "u+rwX", "--", root], ["rm", "-rf", "--", root]):
        if os.path.lexists(root):
            subprocess.run(command, env={"PATH": os.defpath}, stderr=subprocess.DEVNULL, check=False)
