"""`sayso mcp`: the permission prompt tool for headless Claude Code, and a proxy that guards any stdio server."""
