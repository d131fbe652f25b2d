"""Workbooks as grids of cells, each saying what the spreadsheet shows."""
