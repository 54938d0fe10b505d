"""The time that each tenant has spent in each state, which a provider bills from."""
