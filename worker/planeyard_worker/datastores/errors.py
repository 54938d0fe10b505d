class DataStoreError(Exception):
    """Its text goes into a condition, so it is steady from one try to the next and holds no secret."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
