"""Derives a tool call's invocations and their effects: what they read, write, delete, fetch, send or change."""
