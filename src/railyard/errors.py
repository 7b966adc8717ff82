"""The one exception that the command line reports without a traceback."""


class RailyardError(Exception):
    """A failure whose message names the cause and the fix."""
