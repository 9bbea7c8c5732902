"""What reports say, as data. A printable page and the console draw the same sections."""
