"""Derives session state updates from a finished call, and predicts them within a pending one."""
