"""Saved models. Each format has a module that spells out its keys."""
