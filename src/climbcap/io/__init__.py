"""File formats, one module each. Nothing outside this package knows a format."""
