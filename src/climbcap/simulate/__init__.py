"""Simulated takes with truth."""
