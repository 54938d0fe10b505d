from planeyard_core.errors import PlaneyardError


class SandboxError(PlaneyardError):
    def __init__(self, message: str) -> None:
        super().__init__("SandboxFailed", message)
