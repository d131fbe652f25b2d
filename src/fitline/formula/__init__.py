"""Formulas and arithmetic on columns: parsed into trees, and never executed."""
