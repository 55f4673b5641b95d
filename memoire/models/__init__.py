"""Models: the keyless reader, and any OpenAI-compatible server."""
