"""Refusals, as values on the wire and as exceptions in code."""

from typing import Literal

from msgspec import Struct

Code = Literal[
    "invalid", "too_large", "not_found", "conflict", "unauthorized", "forbidden", "overloaded", "unavailable"
]

HTTP_STATUS: dict[Code, int] = {
    "invalid": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "too_large": 413,
    "overloaded": 429,
    "unavailable": 503,
}


class Problem(Struct, frozen=True):
    """Why a call was refused. The message names the field and the remedy."""

    code: Code
    message: str


class Refusal(Struct, frozen=True):
    """The body of every refused call."""

    error: Problem


class MillpondError(Exception):
    """A refusal. Unless it is a `TryAgain`, the same call will be refused again."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.message)


class TryAgain(MillpondError):
    """Something the call needs is down or full for now; nothing is wrong with the call."""

    def __init__(self, message: str, code: Literal["overloaded", "unavailable"] = "unavailable") -> None:
        super().__init__(code, message)


class SetupError(Exception):
    """The engine cannot run as configured or installed. Restarting will not help; the message says what will."""


def invalid(message: str) -> MillpondError:
    return MillpondError("invalid", message)


def too_large(message: str) -> MillpondError:
    return MillpondError("too_large", message)


def as_error(problem: Problem) -> MillpondError:
    if problem.code == "overloaded" or problem.code == "unavailable":
        return TryAgain(problem.message, problem.code)
    return MillpondError(problem.code, problem.message)
