"""The audit trail's errors."""

from models.errors import ClinferError


class AuditError(ClinferError):
    """A request that the trail or its keys must refuse."""


class AuditUnavailableError(AuditError):
    """The database cannot be read or written at present."""
