"""Models: any OpenAI-compatible server, its prices, and the caps and retries around it."""
