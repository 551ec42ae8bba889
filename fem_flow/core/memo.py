"""What is worked out once about a body, and kept for as long as the body lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary


def once_per_body[Result](build: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Keep `build(body)`. The result must not refer to the body, or neither is ever freed."""
    results: WeakKeyDictionary[Any, Result] = WeakKeyDictionary()

    @wraps(build)
    def recall(body: Any) -> Result:
        if body not in results:
            results[body] = build(body)
        return results[body]

    return recall
