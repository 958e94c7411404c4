"""Errors that reach the user as one message and an exit status."""


class HwmodelError(Exception):
    """A check or a build failed."""

    exit_status = 1


class InputError(HwmodelError, ValueError):
    """A file, a setting or an argument cannot be used as it is."""

    exit_status = 2
