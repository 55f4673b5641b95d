"""The server: the host's settings, spending caps, limits and launch."""
