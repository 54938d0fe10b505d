"""Holds what every feature is built on: transactions, the work queue, encryption at rest and paging."""
