"""Bash syntax trees, parsing and word expansion."""
