"""The layout of a result folder, which no other package knows. docs/results.md describes it."""
