"""Experiments on a conversation: replay it, bill it, probe it, and advise."""
