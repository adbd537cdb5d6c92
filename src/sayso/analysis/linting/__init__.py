"""`sayso lint`: checks on the keys and rules of settings files."""
