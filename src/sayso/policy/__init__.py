"""Collects every finding about a call, then reduces them to a decision by one table of modes."""
