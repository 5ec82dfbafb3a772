"""The exceptions that Farsighted raises on purpose."""


class FarsightedError(Exception):
    """The root of every deliberate error in `theory`."""


class InputError(FarsightedError, ValueError):
    """Bad input. The message names the cause; the command line exits with status 2."""
