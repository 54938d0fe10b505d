"""What a change would do, which a dry run answers with."""
