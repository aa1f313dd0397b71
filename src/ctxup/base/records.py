"""`typing.NamedTuple`, but quicker to define. Use it in the modules that `add` and `list` load.

Both make a `collections.namedtuple`. The standard one also checks each field's type whenever the program starts,
which mypy has done already.
"""

import sys
from collections import namedtuple
from typing import TYPE_CHECKING

__all__ = ["NamedTuple"]

# From 3.14 on, a class body no longer lists its annotations.
if TYPE_CHECKING or sys.version_info >= (3, 14):
    from typing import NamedTuple
else:

    class _Builder(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = body["__annotations__"]
            defaults = [body[field] for field in fields if field in body]
            built = namedtuple(name, fields, defaults=defaults, module=body["__module__"])
            for member in body.keys() - fields.keys():
                setattr(built, member, body[member])
            return built

    class NamedTuple(metaclass=_Builder):
        pass
