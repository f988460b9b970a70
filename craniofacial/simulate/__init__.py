"""Simulated scans and head volumes, for the demo, training and tests."""
