"""The face finder and its trained prior."""
