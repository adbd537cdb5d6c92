"""What can clear a detection: authorizations in prompts, earlier approvals and `autoMode.allow` entries."""
