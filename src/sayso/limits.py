"""The documented limits. Input that exceeds one is rejected, never partially evaluated."""

MAX_COMMAND_LENGTH = 4 * 1024 * 1024
MAX_COMMAND_WORD_COUNT = 20_000
MAX_NESTING_DEPTH = 48
MAX_EXPANDED_WORD_COUNT = 2_000
MAX_PATH_LENGTH = 4_096  # PATH_MAX on Linux
MAX_STEP_COUNT = 4_000
MAX_WALK_ENTRY_COUNT = 50_000
MAX_CALL_ENTRY_COUNT = 150_000  # for all the walks and globs of one call
MAX_SETTINGS_BYTES = 8 * 1024 * 1024


class LimitError(Exception):
    """Input exceeds a limit, which the message names."""
