"""One adapter per wire format, and the limiter, budget and retries that they share."""
