"""OpenTelemetry spans for cycles, model calls, tools and searches. They are off until there is a provider."""
