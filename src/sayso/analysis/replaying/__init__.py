"""`sayso replay`: evaluates recorded transcripts under a policy."""
