"""The audit trail's errors."""

from models.errors import ClinferError


class AuditError(ClinferError):
    """A request that the trail or its keys must refuse."""


class NoTrailError(AuditError):
    """Nothing has made a trail in that place."""


class AuditUnavailableError(AuditError):
    """The database cannot be read or written at present."""
