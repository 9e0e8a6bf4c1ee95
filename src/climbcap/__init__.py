"""Motion capture for rock climbing."""
