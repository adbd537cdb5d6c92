"""Derives the effects of one invocation from its arguments and the roles in its program data."""

lazy from collections.abc import Callable, Mapping, Sequence
lazy from typing import Any

from sayso.effects.argv import ParsedArguments
from sayso.effects.catalog import OPERATIONS, find_program
from sayso.model import WHOLE_TREE, Effect, EffectKind, EffectOrigin, Invocation, Stream
from sayso.patterns import match_wildcard
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.addresses import parse_host
lazy from sayso.effects.paths import add_path_effects
lazy from sayso.effects.protocols import CommandRunner
lazy from sayso.loading import load_function
lazy from sayso.model import Tree
lazy from sayso.shell.state import WorkingDirectories

_PATH_ROLES: frozendict[str, tuple[EffectKind, str]] = frozendict(
    {kind.value: (kind, "") for kind in (EffectKind.READ, EffectKind.LIST, EffectKind.WRITE, EffectKind.DELETE)}
    | {role: (EffectKind.WRITE, role) for role in ("edit", "append", "create", "mode")}
)
_SYSTEM_DIRECTORIES = ("/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
_CONTEXT_ROLES = ("cwd", "remote", "assign")  # applied before the other roles, which depend on them
_HELP_ARGUMENTS = (["--help"], ["--version"])


class InvocationBuilder:
    """Accumulates the effects of one invocation. An analyzer receives it, inspects the arguments and adds effects.

    `output` is the program's standard output: a plain string if it is known exactly, an `Opaque` if only its shape is.
    """

    __slots__ = (
        *("invocation", "arguments", "operands", "workspace", "cwds"),
        *("remote", "env", "code", "output", "_starter"),
    )

    def __init__(self, invocation: Invocation, cwds: WorkingDirectories, starter: CommandRunner) -> None:
        self.invocation = invocation
        self.arguments = arguments = ParsedArguments(invocation.argv)
        self.operands = arguments.operands
        self.workspace = starter.workspace
        self.cwds = cwds
        self.remote = invocation.remote  # the host or container on which child commands run
        self.env = invocation.env  # the environment of child commands
        self.code: list[str] = []  # the arguments whose role is "code"
        self.output: str | None = None
        self._starter = starter

    def has_option(self, *options: str) -> bool:
        """Return whether any of `options` is present, under any of its aliases."""
        present, declared = self.arguments.options, self.arguments.program.options
        return any(name in present or (name in declared and declared[name][0] in present) for name in options)

    def get_option_values(self, *options: str) -> list[str]:
        """Return the values of `options`, grouped by option."""
        present, declared = self.arguments.options, self.arguments.program.options
        return [*present.get(declared[name][0] if name in declared else name, ()) for name in options]

    def get_last_option_value(self, option: str, default: str) -> str:
        return [default, *self.get_option_values(option)][-1]

    @property
    def first_operand(self) -> str:
        return self.operands[0] if self.operands else ""

    @property
    def program_name(self) -> str:
        """The canonical name of the program, without subcommands."""
        return self.invocation.command.partition(" ")[0]

    @property
    def previous_invocations(self) -> Sequence[Invocation]:
        """The invocations of the call so far, including this one."""
        return self._starter.invocations

    def add_path_effect(
        self,
        kind: EffectKind,
        word: str,
        operation: str = "",
        tree: Tree | None = None,
        origin: EffectOrigin = EffectOrigin.NAMED,
        is_selection: bool = False,
    ) -> None:
        """Add an effect on the path `word`. With `is_selection` it covers the files of `tree`, not the directory."""
        effects = self.invocation.effects
        start = len(effects)
        add_path_effects(effects, self.workspace, self.cwds, kind, word, operation, tree, origin)
        for effect in effects[start:] if is_selection else ():
            effect.is_selection = True

    def resolve_path(self, word: str) -> str | None:
        """Return the absolute path that `word` names, or None unless there is exactly one known path."""
        cwd = "/" if word.startswith("/") else self.cwds[0] if len(self.cwds) == 1 else None
        is_resolvable = is_known(word) and not self.invocation.remote
        return self.workspace.make_absolute(word, cwd) if cwd and is_resolvable else None

    def add_operation(self, operation: str, target: str = "", origin: EffectOrigin = EffectOrigin.NAMED) -> None:
        """Add an effect for `operation`, which must be defined in `_operations.toml`."""
        self.invocation.effects.append(Effect(OPERATIONS[operation][0], target, operation, origin, is_known(target)))

    def add_network_operation(self, operation: str, address: str, origin: EffectOrigin = EffectOrigin.NAMED) -> None:
        """Add an effect whose target is a URL or host, so that domain rules apply to it."""
        host = parse_host(address)
        if type(address) is Opaque and any(host != parse_host(address.prefix + suffix) for suffix in "?x"):
            host = ""  # the unknown suffix may extend the host name
        effect = Effect(OPERATIONS[operation][0], address, operation, origin, bool(host), host=host)
        self.invocation.effects.append(effect)

    def remove_unknown_options(self, is_resolved: Callable[[str], bool]) -> None:
        """Remove each `unknown.option` effect whose target satisfies `is_resolved`."""
        effects = self.invocation.effects
        effects[:] = [effect for effect in effects if effect.act != "unknown.option" or not is_resolved(effect.target)]

    def change_directory(self, word: str) -> None:
        """Resolve later paths and child commands against the directory `word`."""
        self.add_path_effect(EffectKind.LIST, word)
        self.cwds = tuple(
            self.workspace.make_absolute(word, cwd or "/") if is_known(word) and (cwd or word.startswith("/")) else None
            for cwd in self.cwds
        )
        self.invocation.cwd = self.cwds[0]

    def run_command(self, argv: Sequence[str], stdin: bool = True) -> None:
        """Analyze the child command `argv`. It inherits standard input unless `stdin` is false."""
        if argv:
            self.output = self._starter.run_program(self._create_child(argv, stdin), self.cwds)

    def run_script(self, text: str, args: Sequence[str] = (), stdin: bool = True) -> None:
        """Analyze `text` as the script of a child shell, with `args` as `$0`, `$1` and so on."""
        self.output = self._starter.run_child_shell(text, args, self._create_child((), stdin), self.cwds)

    def add_equivalent_argv(self, argv: Sequence[str]) -> None:
        """Record an equivalent form of the invocation, for deny and ask rules to match."""
        self.invocation.equivalent_argvs = [*self.invocation.equivalent_argvs, argv]

    def apply_role(self, role: str, word: str) -> None:
        """Add the effects that `role` implies for the argument `word`."""
        invocation = self.invocation
        if path_role := _PATH_ROLES.get(role.removesuffix("-tree")):
            kind, operation = path_role
            tree = WHOLE_TREE if role.endswith("-tree") else None
            if operation == "edit":
                self.add_path_effect(EffectKind.READ, word, "", tree)
            if word != "-" or kind is EffectKind.DELETE:
                self.add_path_effect(kind, word, operation, tree)
            return
        match role:
            case "text":
                invocation.text_arguments = _append_word(invocation.text_arguments, word)
            case "argument" | "rest":
                invocation.possible_paths = _append_word(invocation.possible_paths, word)
            case "code":
                self.code.append(word)
            case "cwd":
                self.change_directory(word)
            case "remote":
                self.remote = word
            case "shell":
                self.run_script(word)
            case "command":
                self.run_command([word])
            case "run":
                self.add_path_effect(EffectKind.READ, word)
                self.add_operation("run.file", self.resolve_path(word) or word)
            case "assign":
                name = word.partition("=")[0]
                self.env = {**self.env, name: slice_value(word, len(name) + 1)}
            case _ if role.startswith("address:"):
                self.add_network_operation(role.removeprefix("address:"), word)
            case _ if role != "value":
                self.add_operation(role, word)

    def build_effects(self) -> None:
        """Apply the program data to the arguments, then call the analyzers that it names."""
        invocation, arguments = self.invocation, self.arguments
        entry = arguments.program.entry
        invocation.command = arguments.program.name
        invocation.options, invocation.operands = arguments.options, arguments.operands
        invocation.is_transparent = entry.get("transparent", False)
        name = invocation.argv[0]
        if "/" in name and name.rpartition("/")[0] not in _SYSTEM_DIRECTORIES:
            # A file can contain any program, whatever its name; a known name only adds effects.
            self.add_operation("run.file", self.resolve_path(name) or name)
            if not arguments.is_known_program:
                invocation.possible_paths = [*arguments.operands, *(value for _, value in arguments.role_values)]
                return
        if invocation.argv[-1].startswith("--") and self._is_help_request():
            return
        if entry["when"]:
            entry = self._apply_clauses(entry)
        if arguments.role_values:
            for role, value in sorted(arguments.role_values, key=lambda pair: pair[0] not in _CONTEXT_ROLES):
                self.apply_role(role, value)
        if not arguments.is_known_program and arguments.separator_index >= 0:
            self._add_possible_wrapped_command(arguments.operands[arguments.separator_index :])
        if arguments.is_known_program:
            for operation, word in arguments.unknown_operations:
                self.add_operation(operation, word)
        for operation in entry.get("operations", ("unknown.subcommand",)):
            self.add_operation(operation)
        if arguments.operands or "default_operand" in entry:
            self._apply_operands(entry)
        if "output" in entry:
            self._set_output(entry["output"])
        for option, analyzer in arguments.program.option_analyzers.items():
            if option in arguments.options:
                load_function("sayso.effects.analyzers", analyzer)(self)
        if entry.get("analyzer"):
            load_function("sayso.effects.analyzers", entry["analyzer"])(self)

    def _add_possible_wrapped_command(self, words: Sequence[str]) -> None:
        """Record `words` as an equivalent argv: `mytool -- rm -rf x` very likely runs rm."""
        if words and is_known(words[0]) and find_program(words[0]):
            self.add_equivalent_argv(words)

    def _is_help_request(self) -> bool:
        arguments, argv = self.arguments, self.invocation.argv
        program = arguments.program
        if not arguments.is_known_program or program.option_style == "literal" or program.help_runs_code:
            return False
        if list(argv[program.name.count(" ") + 1 :]) not in _HELP_ARGUMENTS:
            return False
        # After a subcommand the option may be passed to the project's code, as in `yarn test --help`.
        kinds = [OPERATIONS[operation][0] for operation in program.entry.get("operations", ())]
        runs_code = EffectKind.RUN in kinds or EffectKind.UNKNOWN in kinds
        return len(argv) == 2 or (argv[-1] == "--help" and not runs_code and program.rest_index < 0)

    def _apply_clauses(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        result = dict(entry)
        for clause in entry["when"]:
            if self._matches_clause(clause):
                result.update(clause)
                if "extra_operations" in clause:
                    result["operations"] = [*result.get("operations", ()), *clause["extra_operations"]]
        return result

    def _matches_clause(self, clause: Mapping[str, Any]) -> bool:
        options, operands = self.arguments.options, self.arguments.operands
        if "with_options" in clause and options.keys().isdisjoint(clause["with_options"]):
            return False
        if "without_options" in clause and not options.keys().isdisjoint(clause["without_options"]):
            return False
        if "operand_count" in clause and clause["operand_count"] != len(operands):
            return False
        if "operand_matches" in clause and not self._matches_any(clause["operand_matches"], operands):
            return False
        globs_by_option = clause.get("option_matches", {})
        return all(self._matches_any(globs, options.get(name, ())) for name, globs in globs_by_option.items())

    def _matches_any(self, globs: Sequence[str], words: Sequence[str]) -> bool:
        for word in words:
            if type(word) is Opaque and word.shape != "number" and not word.prefix:
                self.add_operation("unknown.value", word)
        return any(match_wildcard(glob.lower(), word.lower()) for glob in globs for word in words)

    def _apply_operands(self, entry: Mapping[str, Any]) -> None:
        roles: Sequence[str] = entry.get("operands", ())
        operands = self.operands
        subcommands = self.arguments.program.subcommands
        if subcommands and operands and type(operands[0]) is Opaque:
            self.add_operation("unreadable.command", operands[0])
        index = 0
        for role_index, role in enumerate(roles):
            if not role.endswith("..."):
                if index < len(operands):
                    word = operands[index]
                    if type(word) is Opaque and word.splits and word.shape != "token":
                        self.add_operation("unknown.value", word)  # after word splitting, it may also fill later roles
                    self.apply_role(role, word)
                    index += 1
                continue
            end = max(index, len(operands) - (len(roles) - role_index - 1))
            words, index = operands[index:end], end
            if role == "command...":
                self.run_command(words)
            elif role == "shell...":
                if words:
                    self.run_script(join_words(words))
            else:
                for word in words or ([entry["default_operand"]] if "default_operand" in entry else ()):
                    self.apply_role(role.removesuffix("..."), word)
        if index < len(operands):
            if "operations" in entry:
                operation = "unknown.subcommand" if subcommands and not index else "unknown.operand"
                self.add_operation(operation, operands[index])
            self.invocation.possible_paths = [*self.invocation.possible_paths, *operands[index:]]

    def _set_output(self, shape: str) -> None:
        stdin = self.invocation.stdin
        if shape in ("token", "number", "numbers"):
            self.output = Opaque.from_text("", shape=shape.removesuffix("s"), splits=shape == "numbers")
        elif shape == "lines" and stdin and type(stdin.value) is Opaque and not self.invocation.effects:
            self.output = stdin.value.copy_with(prefix="", pattern="*") if stdin.value.prefix else stdin.value

    def _create_child(self, argv: Sequence[str], stdin: bool) -> Invocation:
        parent = self.invocation
        child = Invocation(format_command_line(argv), argv, self.cwds[0], parent)
        child.env, child.exported, child.remote, child.span = self.env, parent.exported, self.remote, parent.span
        child.stdin = parent.stdin if stdin else Stream("")
        return child


def _append_word(words: Sequence[str], word: str) -> list[str]:
    if type(words) is not list:
        return [*words, word]
    words.append(word)
    return words


def join_words(words: Sequence[str]) -> str:
    """Join `words` with spaces. The result is opaque if any of them is."""
    text = " ".join(words)
    opaque_words = [word for word in words if type(word) is Opaque]
    if not opaque_words:
        return text
    sources, variables = [*word.sources for word in opaque_words], [*word.variables for word in opaque_words]
    return Opaque.from_text(text, sources=sources, variables=variables)


def format_command_line(argv: Sequence[str]) -> str:
    """Format `argv` as a command line, quoting only words that are empty, unprintable or contain a space."""
    return " ".join(
        word if word and word.isprintable() and " " not in word else "'" + word.replace("'", "'\\''") + "'"
        for word in argv
    )
