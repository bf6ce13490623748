"""Files, the cache and process settings."""
