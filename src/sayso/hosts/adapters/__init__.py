"""One adapter for each host. An adapter translates payloads and replies, and contains no policy."""
