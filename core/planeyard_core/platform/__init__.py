"""The plumbing that every feature stands on: transactions, the work queue, encryption at rest and paging."""
