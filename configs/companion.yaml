# Someone to talk to who remembers you: `brains chat configs/companion.yaml`.
# What you say once fades in a week. Say it again, or /pin it, and it stays.
store: companion.db

models:
  default: {provider: local}
  # Add another, and switch with /model big. The memories stay the same.
  # big: {provider: openai, model: llama3.3, base_url: "http://localhost:11434/v1"}

rom:
  now: {clock: UTC}

agents:
  Companion:
    brains:
      Chat:
        instructions: >
          You are a friendly companion. Answer in a sentence or two. Use what you recall about the
          person, and if you do not know something, say so.
        # The compactor does the remembering, so that a reply never waits for it.
        tools: [search, search_timeline, pin, forget]
        window: 4000
        # "What did I say last week?" brings back those turns, even for a model that calls no tools.
        recall: {days: true}
