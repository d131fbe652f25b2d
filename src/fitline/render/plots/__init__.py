"""Matplotlib figures. Nothing here needs a display, and nothing imports this until it must."""
