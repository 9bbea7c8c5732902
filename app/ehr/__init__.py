"""FHIR R4 and CDS Hooks 2.0, translated to and from the one prediction path."""
