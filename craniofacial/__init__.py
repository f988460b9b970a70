"""Pseudo-landmarks, sparse classifiers and minimal defacing for head scans."""

__version__ = "0.1.0"
