"""What a move, a restore and a clone share."""
