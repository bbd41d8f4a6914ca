"""Buys the replies that a run still lacks."""
