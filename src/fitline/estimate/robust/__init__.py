"""Estimators that resist outliers. They iterate in the orthonormal basis of least squares."""
