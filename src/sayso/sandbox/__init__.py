"""Enforces the policy in the operating system: settings become a mount layout and a filtering proxy."""

from sayso.sandbox.session import Result, Sandbox, diagnose
from sayso.sandbox.system import SandboxError

__all__ = ["Result", "Sandbox", "SandboxError", "diagnose"]
