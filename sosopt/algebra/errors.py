"""The two exceptions of the package. Every other outcome is a result with a reason."""


class InputError(ValueError):
    """The input is not a well-formed problem, option or file; the message names the cause."""


class TooLargeError(InputError):
    """The input is well formed but past a size limit; the message gives its size and what to try."""
