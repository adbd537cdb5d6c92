"""Compiles the program data when the package is built."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramIndexHook(BuildHookInterface):
    def initialize(self, version, build_data):
        if self.target_name == "wheel":
            compiler = runpy.run_path(str(Path(self.root, "src/sayso/effects/compiler.py")))
            build_data["artifacts"].append(compiler["write_index"]().relative_to(self.root).as_posix())
