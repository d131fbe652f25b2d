"""Whatever a user passes as data, opened as a source."""
