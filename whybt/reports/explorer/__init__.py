"""The browser report: one page that shows a run and explains each of its trades."""
