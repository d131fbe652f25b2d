"""Text files as grids of cells."""
