"""Self-contained, printable HTML pages: the model card and the local validation report."""
