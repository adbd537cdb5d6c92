"""Analyzers for what program data cannot express: embedded languages and interdependent arguments."""
