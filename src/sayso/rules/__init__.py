"""The grammar of permission rules, and their matching and comparison."""
