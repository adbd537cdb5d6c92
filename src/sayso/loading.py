"""Import helpers that keep the hook's start-up short."""

import os
from functools import cache
lazy from collections.abc import Callable, Sequence
lazy from importlib.machinery import ModuleSpec
lazy from typing import Any


@cache
def load_function(package: str, name: str) -> Callable[..., object]:
    """Import `name`, which has the form `module.function`, from `package` when a call first needs it."""
    module_name, _, function_name = f"{package}.{name}".rpartition(".")
    function: Callable[..., object] = getattr(__import__(module_name, fromlist=[function_name]), function_name)
    return function


class PackageFinder:
    """Finds sayso's modules by name alone. The default finders' search costs a twentieth of a hook call."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith("sayso."):
            return None
        base_path = f"{path[0]}/{name.rpartition('.')[2]}"
        is_package = not os.access(f"{base_path}.py", os.F_OK)
        origin = f"{base_path}/__init__.py" if is_package else f"{base_path}.py"
        if is_package and not os.access(origin, os.F_OK):
            return None
        own_spec: Any = __spec__  # the source of both classes, since the hook does not import `importlib`
        spec: ModuleSpec = type(own_spec)(name, type(own_spec.loader)(name, origin), origin=origin)
        spec.has_location, spec.submodule_search_locations = True, [base_path] if is_package else None
        return spec
