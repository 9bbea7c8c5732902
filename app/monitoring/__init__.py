"""Monitoring: reads a task's cases from the trail, and keeps its baseline and its alarms."""
