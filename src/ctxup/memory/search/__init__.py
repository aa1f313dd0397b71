"""Finds the topics of one folder, by their words and by their meaning."""
