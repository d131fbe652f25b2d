"""Worked solutions: each step as the formula, the numbers put in, and the result."""
