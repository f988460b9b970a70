"""Comparable points on a face: the plane grid and its baselines."""
