"""What a browser session holds. Nothing here draws."""
