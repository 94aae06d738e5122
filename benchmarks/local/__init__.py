"""The local model beside llama.cpp, and whole chat turns. docs/benchmarks-learning.md has the method."""
