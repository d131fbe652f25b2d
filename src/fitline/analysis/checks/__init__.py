"""Whether a fit can be trusted. A warning needs both significance and size."""
