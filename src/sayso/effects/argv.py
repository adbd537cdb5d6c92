"""Parses any program's argv into subcommands, options and operands, as its program data declares them."""

lazy from collections.abc import Sequence

from sayso.effects import catalog
from sayso.effects.catalog import FLAG, PAIR, VALUE, Program
from sayso.shell.values import Opaque, slice_value
lazy from sayso.effects.catalog import Option

_UNKNOWN_PROGRAM_ENTRY = frozendict(
    options={}, subcommands={}, when=[], terminators=[], operands=["argument..."], operations=["unknown.program"]
)


class ParsedArguments:
    """A parsed argv. Arguments that the program data does not declare are kept, and listed as unknown."""

    __slots__ = (
        *("program", "is_known_program", "options", "role_values", "operands"),
        *("ambiguous_indexes", "unknown_operations", "separator_index"),
    )

    def __init__(self, argv: Sequence[str]) -> None:
        name = argv[0].rpartition("/")[2]
        program = catalog.find_program(name)
        self.is_known_program = program is not None
        self.program = program or Program(name, _UNKNOWN_PROGRAM_ENTRY)
        self.options: dict[str, list[str]] = {}
        self.role_values: list[tuple[str, str]] = []  # (role, value) for each option whose role is not "value"
        self.operands: list[str] = []
        self.ambiguous_indexes: list[
            int
        ] = []  # indexes of operands that follow an undeclared option, and may be its value
        self.unknown_operations: list[tuple[str, str]] = []  # (operation, argument)
        self.separator_index = -1  # the number of operands before `--`
        if self.program.option_style == "literal":
            self.operands += argv[1:]
        else:
            self._parse_argv(argv)

    def _parse_argv(self, argv: Sequence[str]) -> None:
        operands, program = self.operands, self.program
        index, word_count = 1, len(argv)
        ambiguous_index = -1
        while index < word_count:
            word = argv[index]
            index += 1
            known_prefix = word
            if type(word) is Opaque:
                known_prefix = word.prefix
                if word.shape == "text" and (word.splits or not known_prefix):
                    self.unknown_operations.append(("unknown.value", word))
            is_plus_option = known_prefix.startswith("+") and word in program.options
            if is_plus_option or (known_prefix.startswith("-") and word != "-"):
                if word == "--":
                    can_be_subcommand = program.subcommands and not operands and index < word_count
                    if can_be_subcommand and (subcommand := program.find_subcommand(argv[index])):
                        self.program = program = subcommand
                        index += 1
                    self.separator_index = len(operands)
                    operands += argv[index:]
                    return
                unknown_count = len(self.unknown_operations)
                index, canonical_name = self._parse_option(argv, index, word, known_prefix)
                if len(self.unknown_operations) > unknown_count and "=" not in word:
                    ambiguous_index = index
                if canonical_name in program.entry["terminators"]:
                    operands += argv[index:]
                    return
                continue
            if program.subcommands and len(operands) == len(self.ambiguous_indexes):
                subcommand = program.find_subcommand(word) if type(word) is not Opaque else None
                if subcommand is not None:
                    self.program = program = subcommand
                    operands.clear()
                    self.ambiguous_indexes.clear()
                    if subcommand.option_style == "literal":
                        operands += argv[index:]
                        return
                    continue
            if index - 1 == ambiguous_index:
                self.ambiguous_indexes.append(len(operands))
            operands.append(word)
            if program.rest_index >= 0 and len(operands) >= program.rest_index + self._accepts_options_before_command():
                operands += argv[index:]
                return

    def _accepts_options_before_command(self) -> bool:
        # In `ssh host -p 22 ls` options may precede the command; in `python x.py -v` they end at the script.
        return self.program.rest_index == 0 or self.program.entry["operands"][-1] != "rest..."

    def _parse_option(self, argv: Sequence[str], index: int, word: str, known_prefix: str) -> tuple[int, str]:
        """Parse the option `word`. Return the index of the next word and the option's canonical name."""
        program = self.program
        declared_options = program.options
        option = declared_options.get(word)
        if option is not None:
            return self._add_option(option, None, argv, index), option[0]
        name, equals, _ = known_prefix.partition("=")
        is_long = known_prefix.startswith("--") or program.option_style == "go"
        if is_long or (equals and len(name) > 2 and name in declared_options):
            option = self._find_long_option(name) if equals or word is known_prefix else None
            value = slice_value(word, len(name) + 1) if equals else ""
            if option is None:
                self._add_undeclared_option(name, word, value)
                return index, ""
            return self._add_option(option, value if equals else None, argv, index), option[0]
        if program.entry.get("numeric_option") and (word[1:].isdigit() or getattr(word, "shape", "") == "number"):
            self.options.setdefault("-NUMBER", []).append(slice_value(word, 1))
            return index, ""
        for offset in range(1, len(known_prefix)):
            option = declared_options.get("-" + known_prefix[offset])
            if option is None:
                self._add_undeclared_option("-" + known_prefix[offset], word, "")
            elif option[1] == FLAG:
                self._add_option(option, None, argv, index)
            else:
                value = slice_value(word, offset + 1)
                return self._add_option(option, value or None, argv, index), option[0]
        if word is not known_prefix:
            self.unknown_operations.append(("unknown.value", word))
        return index, ""

    def _find_long_option(self, name: str) -> Option | None:
        declared_options = self.program.options
        if name in declared_options:
            return declared_options[name]
        if self.program.option_style == "go":
            return declared_options.get(name[1:]) or declared_options.get("-" + name)
        # `name` may abbreviate a declared option or be an undeclared one, so both interpretations are recorded.
        completions = {option[0]: option for alias, option in declared_options.items() if alias.startswith(name)}
        if len(completions) != 1 or len(name) < 3:
            return None
        self.unknown_operations.append(("unknown.option", name))
        return completions.popitem()[1]

    def _add_undeclared_option(self, name: str, word: str, value: str) -> None:
        self.options.setdefault(name, []).extend([value] if value else [])
        if value:
            self.role_values.append(("argument", value))
        if not self.unknown_operations or self.unknown_operations[-1][1] is not word:
            self.unknown_operations.append(("unknown.option", word))

    def _add_option(self, option: Option, value: str | None, argv: Sequence[str], index: int) -> int:
        canonical_name, arity, role = option
        if arity == FLAG and value is not None and value.lower() not in ("true", "1"):
            if type(value) is Opaque or value.lower() not in ("false", "0"):
                self.unknown_operations.append(("unknown.value", value))
            self.options.pop(canonical_name, None)  # `--dry-run=false` is not a dry run
            if role == "value" or value.lower() in ("false", "0"):
                return index
        values = self.options.setdefault(canonical_name, [])
        if arity == FLAG:
            self.role_values += [(role, canonical_name)] if role != "value" else ()
            return index
        new_values = [] if value is None else [value]
        if arity in (VALUE, PAIR):
            end = index + (2 if arity == PAIR else 1) - len(new_values)
            new_values += argv[index:end]
            index = end
        for value in new_values:
            values.append(value)
            if role != "value":
                self.role_values.append((role, value))
            if type(value) is Opaque and value.splits and value.shape != "token":
                self.unknown_operations.append(("unknown.value", value))
        return index
