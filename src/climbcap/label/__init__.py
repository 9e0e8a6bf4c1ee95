"""The annotation pipeline: suit, calibration and manual repair."""
