import subprocess
import sys

IMPORT_ALL_MODULES = """
import importlib, pkgutil, sys

sys.set_lazy_imports_filter(lambda importer, *_: not importer.startswith("sayso"))
import sayso

for module in pkgutil.walk_packages(sayso.__path__, "sayso."):
    if module.name != "sayso.__main__":
        print(importlib.import_module(module.name).__name__)
"""


def test_every_module_imports_with_lazy_imports_disabled():
    """An incorrect lazy import otherwise fails only at its first use."""
    result = subprocess.run([sys.executable, "-c", IMPORT_ALL_MODULES], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "sayso.auto.detectors.files" in result.stdout.split()
