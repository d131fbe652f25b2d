"""A file for each estimator: its settings, how it estimates, and what it offers."""
