"""What coaches and sports scientists measure. docs/analysis.md has the definitions."""
