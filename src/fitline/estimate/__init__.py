"""Estimators: passes over blocks, and the one solver."""
