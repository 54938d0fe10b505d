"""The stored state of a workflow, which is an operation with several stages, such as a move."""
