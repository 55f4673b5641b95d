"""Mémoire: choose what a chat model remembers, and see what that sends, costs and forgets."""
