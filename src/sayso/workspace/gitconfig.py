"""Parses a git configuration file without starting git. Includes are not followed."""

lazy from collections.abc import Iterator


def iter_config_entries(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the section (such as `remote "origin"`), the lower-case key and the value of each entry."""
    section = ""
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            section, _, line = line[1:].partition("]")
        key, separator, value = map(str.strip, line.partition("="))
        if separator and not key.startswith(("#", ";")):
            value = value.split('"')[1] if value.startswith('"') else value.partition("#")[0].partition(";")[0].rstrip()
            yield section, key.lower(), value
