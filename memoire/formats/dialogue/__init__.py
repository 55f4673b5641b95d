"""Read a dialogue from plain text, in which a label opens each message."""
