"""Models: any OpenAI-compatible server, its prices, and the client that makes every call."""
