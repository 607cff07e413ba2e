"""Errors whose message is meant for the user: it names the cause and the cure."""


class OgiveError(Exception):
    """Something went wrong that needs no traceback to understand. Exit status 1."""


class InputError(OgiveError, ValueError):
    """The data, a setting or the output folder cannot be used. Exit status 2."""
