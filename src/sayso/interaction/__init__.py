"""The user-facing half of the permission system, independent of any UI: prompts, modes and the user's hooks."""

from sayso.interaction.flow import ApprovalFlow, Approver, Outcome
from sayso.interaction.hooks import Hooks
from sayso.interaction.modes import ModeError, ModeState
from sayso.interaction.prompts import Answer, Option, Request
from sayso.interaction.risk import Risk
from sayso.interaction.surfaces import SURFACES, Surface
from sayso.interaction.updates import Scope

__all__ = [
    "SURFACES",
    "Answer",
    "ApprovalFlow",
    "Approver",
    "Hooks",
    "ModeError",
    "ModeState",
    "Option",
    "Outcome",
    "Request",
    "Risk",
    "Scope",
    "Surface",
]
