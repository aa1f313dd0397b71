"""Recognises, masks, stores and binds every key and secret."""
