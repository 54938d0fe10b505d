"""An operation follows one accepted change until it has taken effect."""
