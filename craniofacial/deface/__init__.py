"""Feature detectors, the cut, the brain guard and verification."""
