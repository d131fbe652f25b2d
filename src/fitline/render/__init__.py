"""Results as text, JSON and HTML. No statistics are computed here."""
