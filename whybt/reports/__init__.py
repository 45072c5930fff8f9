"""Views of stored runs for people."""
