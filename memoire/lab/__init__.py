"""Experiments on conversations: replay them, bill them, probe them, and advise."""
