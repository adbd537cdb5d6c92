"""Session state, registered restrictions and the audit log."""
