"""Cohorts: validation, point weights, similarity, clusters."""
