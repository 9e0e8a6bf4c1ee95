"""Fitting the body to observations: the terms and their two solvers."""
