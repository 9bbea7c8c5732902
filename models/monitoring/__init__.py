"""What live cases show: counts, measures and alarms. NumPy only; `app.monitoring` feeds it."""
