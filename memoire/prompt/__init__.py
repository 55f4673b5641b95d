"""From a strategy's selection to a `Context`: the request, its tokens, and each message's fate."""
