"""The halves of the scene's jobs that run in the child process.

They never import slicer. Slicer imports them before any package is installed, so they import the workflows late.
"""
