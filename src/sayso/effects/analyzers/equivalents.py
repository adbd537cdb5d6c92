"""Equivalent forms of a command, for deny and ask rules to match."""

lazy from collections.abc import Collection

from sayso.effects.analyzers.common import concat_words
from sayso.effects.catalog import OPTIONAL
lazy from sayso.effects.builder import InvocationBuilder

_SIGNALS = frozendict({"1": "HUP", "2": "INT", "3": "QUIT", "9": "KILL", "15": "TERM"})
_PERMISSION_BITS = frozendict({"r": 4, "w": 2, "x": 1})


def format_options(builder: InvocationBuilder, omitted_options: Collection[str] = ()) -> list[str]:
    """Return the parsed options as argv words, except for `omitted_options`."""
    words: list[str] = []
    declared_options = builder.arguments.program.options
    for name, values in builder.arguments.options.items():
        if name in omitted_options:
            continue
        is_attached = name not in declared_options or declared_options[name][1] == OPTIONAL
        for value in values:
            words += [concat_words(name, "=" if len(name) > 2 else "", value)] if is_attached else [name, value]
        words += [] if values else [name]
    return words


def add_signal_forms(builder: InvocationBuilder, signal: str, targets: list[str]) -> None:
    """Record the equivalent forms of `signal`, such as `-9`, `-KILL`, `-SIGKILL` and `-s KILL`."""
    signal = signal.upper().removeprefix("SIG")
    for number, name in _SIGNALS.items():
        if signal in (number, name):
            for words in ([f"-{number}"], [f"-{name}"], [f"-SIG{name}"], ["-s", name], ["-s", number]):
                if len(words) == 1 or builder.invocation.command == "kill":
                    builder.add_equivalent_argv([builder.invocation.command, *words, *targets])


def analyze_pkill(builder: InvocationBuilder) -> None:
    """Analyze pkill or killall."""
    options = builder.arguments.options
    signal_options = [name for name in options if name[1:].removeprefix("SIG") in _SIGNALS.values()]
    other_words = [*format_options(builder, ("-NUMBER", "--signal", *signal_options)), *builder.operands]
    signal_names = [name[1:] for name in signal_options]
    for signal in (*options.get("-NUMBER", ()), *builder.get_option_values("--signal"), *signal_names):
        add_signal_forms(builder, signal, other_words)


def add_mode_forms(builder: InvocationBuilder, mode: str, files: list[str]) -> None:
    """Record the equivalent forms of `mode`, such as `777`, `0777` and `a+rwx`."""
    octal = mode.lstrip("0").zfill(3) if mode.isdecimal() else _convert_to_octal(mode)
    for variant in (octal, "0" + octal, "a+rwx") if octal == "777" else (octal, "0" + octal):
        if octal and variant != mode:
            builder.add_equivalent_argv(["chmod", *format_options(builder), variant, *files])


def _convert_to_octal(mode: str) -> str:
    """Return the symbolic `mode` in octal, or an empty string if the result depends on the previous mode."""
    digits: dict[str, int] = {}
    for clause in mode.split(","):
        user_classes, _, permissions = clause.replace("+", "=").partition("=")
        if not user_classes or user_classes.strip("ugoa") or permissions.strip("rwx"):
            return ""
        digit = sum(_PERMISSION_BITS[permission] for permission in set(permissions))
        if "+" in clause and digit != 7:
            return ""
        digits |= dict.fromkeys(user_classes.replace("a", "ugo"), digit)
    return "".join(str(digits[user_class]) for user_class in "ugo") if len(digits) == 3 else ""


def analyze_mkfs(builder: InvocationBuilder) -> None:
    """Record the equivalence of `mkfs.ext4` and `mkfs -t ext4`."""
    program, words = builder.invocation.command, builder.operands
    if program != "mkfs":
        builder.add_equivalent_argv(["mkfs", "-t", program.partition(".")[2] or "ext2", *words])
    elif words[1:] and words[0] in ("-t", "--type"):
        builder.add_equivalent_argv([concat_words("mkfs.", words[1]), *words[2:]])


def analyze_terraform_destroy(builder: InvocationBuilder) -> None:
    """Record the equivalence of `terraform destroy` and `terraform apply -destroy`."""
    program = builder.program_name
    subcommand = ["destroy"] if builder.has_option("-destroy") else ["apply", "-destroy"]
    builder.add_equivalent_argv([program, *subcommand, *format_options(builder, ("-destroy",))])
