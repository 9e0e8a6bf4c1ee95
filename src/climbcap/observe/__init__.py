"""From raw scans and frames to observations of one climber."""
