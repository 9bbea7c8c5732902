"""The sections and words of the monitoring report, for a governance committee."""
