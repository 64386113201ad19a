"""The one way an estimator says that the data cannot support it."""


class Unsupported(ValueError):
    """`reason` and `advice` are plain sentences; `names` are the variables at fault."""

    def __init__(self, code: str, reason: str, advice: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(code, reason, advice, names)
        self.code, self.reason, self.advice, self.names = code, reason, advice, names

    def __str__(self) -> str:
        return self.reason
