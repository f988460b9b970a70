"""What the three panels share."""
