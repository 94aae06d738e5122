"""The local model: its engine beside llama.cpp, and whole chat turns. docs/local-model.md has the method."""
