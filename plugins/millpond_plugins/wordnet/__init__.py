"""Lemmas and categories from WordNet."""
