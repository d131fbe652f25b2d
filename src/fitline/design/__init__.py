"""From a formula and blocks of columns to blocks of the design matrix."""
