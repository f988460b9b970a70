"""Seeded scripts that compute every shipped weight."""
