"""A restriction as it is shown to the user, whatever its source."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True, slots=True)
class RestrictionSummary:
    """`source` is "agent", "user", "file" or other text, such as "summary". `verdict` is "deny" or "ask".

    `quote` is the text that the restriction was inferred from; `path` and `line` locate it in an instruction file.
    """

    id: str
    source: str
    description: str
    quote: str = ""
    path: str = ""
    line: int = 0
    verdict: str = "deny"

    @property
    def location(self) -> str:
        """`path:line`, `path` if the line is unknown, or an empty string."""
        return f"{self.path}:{self.line}" if self.path and self.line else self.path

    def as_dict(self) -> dict[str, str | int]:
        return asdict(self)
