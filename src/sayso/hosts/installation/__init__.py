"""Installs, removes and diagnoses the hook in a host's configuration."""
