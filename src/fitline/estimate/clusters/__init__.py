"""Cluster standard errors, which allow any correlation among the rows of a cluster."""
