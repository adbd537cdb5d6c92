"""Normalizes words and names, so that those of a sentence can be compared with those of a call."""

_SEPARATORS = str.maketrans(dict.fromkeys("/\\._-:=@,;\"'`()[]{}<>|&*?$+#%~!", " "))
_ENVIRONMENT_WORDS = {
    "production": ("prod", "production", "prd", "live"),
    "staging": ("staging", "stage", "stg", "preprod", "uat", "qa"),
    "development": ("dev", "development", "sandbox", "test", "testing", "scratch"),
    "preview": ("preview",),
}
_ENVIRONMENT_BY_WORD = {word: name for name, words in _ENVIRONMENT_WORDS.items() for word in words}
_MAX_PATH_SEGMENTS = 2048  # no path within the kernel's length limit has more
_MAX_SUFFIX_SEGMENTS = 8

ENVIRONMENTS = frozenset(_ENVIRONMENT_WORDS)


def strip_plural(word: str) -> str:
    return word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word


def split_words(text: str) -> list[str]:
    """Split a name or command into singular words: `db/old_orders.sql` gives db, old, order and sql."""
    return [strip_plural(word) for word in text.lower().translate(_SEPARATORS).split()]


def normalize_name(name: str) -> str:
    name = name.lower().removeprefix("./").lstrip("@#$").removesuffix("/*").rstrip("/.")
    return strip_plural(name.removesuffix(".git") or name)


def find_environments(text: str) -> set[str]:
    """Return the deployment environments that `text` names: `db-prod2` is production, and `non-prod` is not."""
    words = [word.rstrip("0123456789") for word in split_words(text)]
    negated = {index + 1 for index, word in enumerate(words) if word in ("non", "pre", "no")}
    environments = {
        _ENVIRONMENT_BY_WORD[word]
        for index, word in enumerate(words)
        if word in _ENVIRONMENT_BY_WORD and index not in negated
    }
    return environments | {"production"} if {"proddb", "dbprod"} & set(words) else environments


def list_path_names(short_path: str, include_parents: bool = True) -> list[str]:
    """List each suffix of `short_path` and its stem, and with `include_parents` the suffixes of its ancestors."""
    segments = short_path.split("/")[-_MAX_PATH_SEGMENTS:]
    ends = range(len(segments), 0, -1) if include_parents else (len(segments),)
    names = ["/".join(segments[start:end]) for end in ends for start in range(max(0, end - _MAX_SUFFIX_SEGMENTS), end)]
    stem = segments[-1].lstrip(".").partition(".")[0]
    return [name for name in (*names, stem) if name not in ("", "~", ".")]
