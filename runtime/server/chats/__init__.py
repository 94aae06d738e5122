"""OpenAI's chat API, with brains for its models."""
