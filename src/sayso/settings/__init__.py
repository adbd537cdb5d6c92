"""Claude Code's settings files: their layers, trust, loading and saving."""
