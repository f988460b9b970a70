"""Files in, files out: one function for each command, and the batch runner."""
