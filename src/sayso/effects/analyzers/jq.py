"""jq and yq, whose filters can print the environment and open further files."""

import re

from sayso.secrets import is_secret_name
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

_ENVIRONMENT_PATTERN = r'(?<![\w."])(?:(?:str)?env|ENV|envsubst)\b(?:\.(\w++)|\((\w++)\))?+'
_LOAD_PATTERN = r'(?<![\w."$])(?:(?:import|include)\s*["#]|(?:load\w*|eval|system|modulemeta)\b\s*(?!:))'


def analyze_jq(builder: InvocationBuilder) -> None:
    words = builder.operands
    for file in (*builder.get_option_values("--slurpfile")[1::2], *builder.get_option_values("--rawfile")[1::2]):
        builder.apply_role("read", file)
    if words and builder.has_option("-f"):
        builder.apply_role("run", words[0])
    elif words:
        _analyze_filter(builder, words[0])
    # Only the words after --args are values, so one before it is still a file.
    argv = builder.invocation.argv
    end = next((index for index, word in enumerate(argv) if word in ("--args", "--jsonargs")), len(argv))
    files = set(argv[:end])
    for word in words[1:]:
        if word in files:
            builder.apply_role("read", word)


def analyze_yq(builder: InvocationBuilder) -> None:
    words = builder.operands
    if words and words[0] in ("e", "eval", "ea", "eval-all"):
        words = words[1:]
    if words:
        _analyze_filter(builder, words[0])
        path = builder.resolve_path(words[0])
        if words[0] == "." or not (path and builder.workspace.path_exists(path)):
            words = words[1:]
    for file in words:
        builder.apply_role("edit" if builder.has_option("-i") else "read", file)


def _analyze_filter(builder: InvocationBuilder, text: str) -> None:
    builder.apply_role("text", text)
    if not is_known(text):
        shape = getattr(text, "shape", "")
        if shape == "choice":
            for candidate in getattr(text, "candidate_values", ()):
                _analyze_filter(builder, candidate)
        elif shape == "number":
            _analyze_filter(builder, "".join(text))  # a plain copy of the opaque text
        else:
            builder.add_operation("unknown.value", text)
        return
    if "env" in text or "ENV" in text:
        # A string is only data, unless it has an interpolation or a comment could hide its quote.
        if "\\(" not in text and "#" not in text:
            text = re.sub(r'"(?:[^"\\]|\\.)*+"', '""', text)
        for match in re.finditer(_ENVIRONMENT_PATTERN, text):
            name = match[1] or match[2]
            is_key = text[match.end() : match.end() + 1] == ":" and "{" in text
            if name and is_secret_name(name):
                builder.add_operation("secret.variable", name)
            elif not name and not is_key and text[match.start() - 1 : match.end()] != "$env":
                builder.add_operation("secret.environment")
    if any(word in text for word in ("import", "include", "load", "eval", "system")) and re.search(_LOAD_PATTERN, text):
        builder.add_operation("run.code", text)
