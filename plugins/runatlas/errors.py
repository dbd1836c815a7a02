"""The one exception that users are meant to see."""


class RunatlasError(Exception):
    """A fault that the user can mend. Its message is one line that says what, where and what to do."""
