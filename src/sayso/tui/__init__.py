"""Textual widgets: the permissions screen, and the approval prompts of a terminal agent."""
