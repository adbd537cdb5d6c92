"""`sayso serve`: decisions over HTTP, for programs on this machine."""
