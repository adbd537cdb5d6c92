"""Auto mode: detects hazards in a call and resolves them against what the user authorized."""
