"""Queries that several detectors share."""
