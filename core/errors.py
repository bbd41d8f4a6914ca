"""Failures that a user can act on. Their messages name the cause and the way out."""


class AuditError(Exception):
    """The work failed or is incomplete."""

    exit_code = 1


class InputError(AuditError):
    """Bad usage, settings or input file."""

    exit_code = 2


class AlertError(AuditError):
    """The work is done, and found drift or a breached gate."""

    exit_code = 3
