"""Policy analysis: lint, tidy, diff, expectations and replay. Every verdict in them comes from the gate."""
