"""The one error that is the caller's to fix."""


class InputError(ValueError):
    """A wrong call, setting or input. The message names the cause and what to do; exit code 2."""
