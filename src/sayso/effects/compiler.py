"""Validates the program data and compiles it into one index, so that a call loads only the programs that it names.

The build runs this file; after editing the data in a checkout, run `make programs`. It imports nothing from sayso.
"""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

type Table = dict[str, Any]

DATA_DIRECTORY = Path(__file__).with_name("programs")
INDEX_PATH = Path(__file__).with_name("programs.index")

FLAG, VALUE, OPTIONAL, PAIR = range(4)
ARITY_BY_KEY = {"flags": FLAG, "value_options": VALUE, "optional_value_options": OPTIONAL, "pair_options": PAIR}
PATH_ROLES = {"read", "list", "write", "delete", "edit", "append", "create", "mode"}
OTHER_ROLES = {"text", "value", "argument", "rest", "code", "cwd", "remote", "command", "shell", "run", "assign"}
EFFECT_KEYS = {"operands", "operations", "output", "analyzer", "default_operand"}
ATTRIBUTE_KEYS = {"option_style", "numeric_option", "inherit_options", "option_analyzers"}
ATTRIBUTE_KEYS |= {"transparent", "silent", "help_runs_code"}
OPTION_KEYS = {*ARITY_BY_KEY, "option_roles", "include"}
PROGRAM_KEYS = EFFECT_KEYS | ATTRIBUTE_KEYS | OPTION_KEYS | {"terminators", "when", "subcommands", "examples"}
CONDITION_KEYS = {"with_options", "without_options", "option_matches", "operand_matches", "operand_count"}


class ProgramDataError(Exception):
    pass


def load_program_tables() -> tuple[Table, Table]:
    """Return the program tables, and the shared tables: `_operations` and option sets such as `_git-diff`."""
    programs: Table = {}
    shared_tables: Table = {"_operations": {}}
    for path in sorted(DATA_DIRECTORY.glob("*.toml")):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8"))
        except tomllib.TOMLDecodeError as error:
            raise ProgramDataError(f"{path.name}: {error}") from None
        for kind, descriptions in tables.pop("_operations", {}).items():
            shared_tables["_operations"] |= {name: [kind, description] for name, description in descriptions.items()}
        for key, table in tables.items():
            if key in programs or key in shared_tables:
                raise ProgramDataError(f"{path.name}: duplicate table {key}")
            (shared_tables if key.startswith("_") else programs)[key] = table
    return programs, shared_tables


def iter_aliases(names: str) -> Iterator[tuple[str, str]]:
    """Yield (alias, canonical name) pairs: `"a|b c"` gives (a, a), (b, a) and (c, c)."""
    for group in names.split():
        aliases = group.split("|")
        yield from ((alias, aliases[0]) for alias in aliases)


def _resolve_options(name: str, aliases: str, options: Table) -> list[str]:
    if undeclared := [alias for alias, _ in iter_aliases(aliases) if alias not in options]:
        raise ProgramDataError(f"{name}: undeclared option {undeclared[0]}")
    return list(dict.fromkeys(options[alias][0] for alias, _ in iter_aliases(aliases)))


def _validate_keys(name: str, table: Table, allowed_keys: set[str]) -> None:
    if unknown_keys := table.keys() - allowed_keys:
        raise ProgramDataError(f"{name}: unknown key {min(unknown_keys)}")


class Compiler:
    def __init__(self, shared_tables: Table) -> None:
        self.shared_tables = shared_tables
        self.operations = shared_tables["_operations"]
        self.body = bytearray()

    def add_line(self, value: Any) -> int:
        offset = len(self.body)
        self.body += json.dumps(value, separators=(",", ":")).encode() + b"\n"
        return offset

    def compile_program(self, name: str, table: Table, inherited_options: Table) -> int:
        """Add the entries of a program and its subcommands. Return the offset of the program's entry."""
        _validate_keys(name, table, PROGRAM_KEYS)
        if not table.keys() & {"operations", "subcommands"}:
            raise ProgramDataError(f"{name}: missing key operations; use `operations = []` if the roles suffice")
        if table.get("option_style", "gnu") not in ("gnu", "go", "literal"):
            raise ProgramDataError(f"{name}: unknown option_style {table['option_style']}")
        entry = {key: table[key] for key in table.keys() & ATTRIBUTE_KEYS} | self._compile_effects(name, table)
        entry["options"] = self._compile_options(name, table)
        options = inherited_options | entry["options"]
        _resolve_options(name, " ".join(table.get("option_analyzers", ())), options)
        entry["terminators"] = _resolve_options(name, table.get("terminators", ""), options)
        entry["when"] = [self._compile_clause(name, clause, options) for clause in table.get("when", [])]
        entry["subcommands"] = {}
        parent_options = options if table.get("inherit_options", True) else {}
        for key, subcommand in table.get("subcommands", {}).items():
            offset = self.compile_program(f"{name} {key}", subcommand, parent_options)
            for alias, canonical_name in iter_aliases(key):
                if alias in entry["subcommands"]:
                    raise ProgramDataError(f"{name}: duplicate subcommand {alias}")
                entry["subcommands"][alias] = [canonical_name, offset]
        return self.add_line(dict(sorted(entry.items())))

    def _compile_options(self, name: str, table: Table) -> Table:
        options: Table = {}
        for set_name in table.get("include", "").split():
            if set_name not in self.shared_tables:
                raise ProgramDataError(f"{name}: unknown option set {set_name}")
            _validate_keys(set_name, self.shared_tables[set_name], OPTION_KEYS)
            options |= self._compile_options(set_name, self.shared_tables[set_name])
        for key, arity in ARITY_BY_KEY.items():
            options |= {alias: [canonical, arity, "value"] for alias, canonical in iter_aliases(table.get(key, ""))}
        for key, role_spec in table.get("option_roles", {}).items():
            arity, role = {"?": OPTIONAL, "!": FLAG}.get(role_spec[-1], VALUE), role_spec.rstrip("?!")
            self._validate_role(name, role)
            options |= {alias: [canonical, arity, role] for alias, canonical in iter_aliases(key)}
        if invalid_names := [alias for alias in options if not alias.startswith(("-", "+"))]:
            raise ProgramDataError(f"{name}: option {invalid_names[0]} must start with - or +")
        return options

    def _compile_effects(self, name: str, table: Table) -> Table:
        for role in table.get("operands", []):
            self._validate_role(name, role.removesuffix("..."))
        if sum(role.endswith("...") for role in table.get("operands", [])) > 1:
            raise ProgramDataError(f"{name}: only one operand role can repeat")
        for operation in table.get("operations", []) + table.get("extra_operations", []):
            if operation not in self.operations:
                raise ProgramDataError(f"{name}: unknown operation {operation}")
        if table.get("output", "text") not in ("text", "token", "number", "numbers", "lines"):
            raise ProgramDataError(f"{name}: unknown output {table['output']}")
        return {key: table[key] for key in sorted(table.keys() & (EFFECT_KEYS | {"extra_operations"}))}

    def _compile_clause(self, name: str, table: Table, options: Table) -> Table:
        _validate_keys(name, table, EFFECT_KEYS | CONDITION_KEYS | {"extra_operations"})
        clause = self._compile_effects(name, table)
        for key, value in table.items():
            match key:
                case "with_options" | "without_options":
                    clause[key] = _resolve_options(name, value, options)
                case "option_matches":
                    clause[key] = {_resolve_options(name, alias, options)[0]: value[alias].split() for alias in value}
                case "operand_matches":
                    clause[key] = value.split()
                case "operand_count":
                    clause[key] = value
        return clause

    def _validate_role(self, name: str, role: str) -> None:
        is_operation = role.removeprefix("address:") in self.operations
        if not (is_operation or role in OTHER_ROLES or role.removesuffix("-tree") in PATH_ROLES):
            raise ProgramDataError(f"{name}: unknown role {role}")


def compile_index() -> bytes:
    """Return a line of tab-separated `alias canonical_name offset`, then JSON lines: the operations and each entry."""
    programs, shared_tables = load_program_tables()
    compiler = Compiler(shared_tables)
    compiler.add_line(compiler.operations)
    name_table: dict[str, str] = {}
    for key, table in programs.items():
        offset = compiler.compile_program(key, table, {})
        for alias, canonical_name in iter_aliases(key):
            if alias in name_table:
                raise ProgramDataError(f"duplicate program {alias}")
            name_table[alias] = f"\t{alias} {canonical_name} {offset}"
    return "".join(name_table.values()).encode() + b"\t\n" + compiler.body


def write_index() -> Path:
    temporary_path = INDEX_PATH.with_suffix(f".{os.getpid()}")
    temporary_path.write_bytes(compile_index())
    return temporary_path.replace(INDEX_PATH)


if __name__ == "__main__":
    write_index()
