"""Extracts the options that the agent offers, so that the user can select one by its label."""

import re

MAX_OPTION_LENGTH = 300


def parse_options(text: str) -> dict[str, str]:
    """Return the options of the agent's question by number. Each line or phrase starts with "1.", "A)" or "(a)"."""
    if alternatives := re.search(r"\b[Ee]ither ([^.?\n]{1,300}?),? or ([^?\n]{1,300}?)(?:[.?](?:\s|$)|$)", text):
        return {"1": alternatives[1], "2": alternatives[2]}
    parts = re.split(r"(?:^|(?<=\s))(?:\*\*)?(?:[Oo]ption )?\(?([1-9A-Ea-e])(?:\)|[.:](?=[\s*]))(?:\*\*)?\s", text)
    numbers = [label if label.isdigit() else str("abcde".index(label.lower()) + 1) for label in parts[1::2]]
    if len(numbers) < 2 or numbers != [str(number) for number in range(1, len(numbers) + 1)]:
        return {}
    options = (re.split(r"\n|[.?](?:\s|$)", part, maxsplit=1)[0] for part in parts[2::2])
    return {
        number: option.strip().removesuffix(" or").rstrip(",;")[:MAX_OPTION_LENGTH]
        for number, option in zip(numbers, options, strict=True)
    }
