"""Meshes and skin surfaces as arrays: cleaning, depth maps, closest points."""
