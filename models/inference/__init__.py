"""A model's arithmetic: filling gaps, calibrating, flagging and explaining."""
