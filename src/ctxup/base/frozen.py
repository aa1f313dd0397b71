"""Dataclasses that are quick to define.

`@dataclass(frozen=True)` compiles six methods for each class whenever the program starts, which adds up to a tenth
of a short command's time. The classes of `@frozen` share one set of those methods instead.
"""

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from functools import cache
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Does what `@dataclass(frozen=True)` does, except for `__post_init__`. The class's own methods are kept."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Otherwise `dataclass` takes its time to make one up.
    shared = {"init": _init, "eq": _equals, "hash": _hash, "repr": _repr, "setattr": _refuse, "delattr": _refuse}
    for name, method in shared.items():
        if vars(cls).get(f"__{name}__") is None:
            setattr(cls, f"__{name}__", method)
    return dataclass(cls, init=False, eq=False, repr=False)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def mutable(cls: type[T]) -> type[T]:
    """Does what `@dataclass(eq=False, repr=False)` does, except for `__post_init__`."""
    cls.__doc__ = cls.__doc__ or cls.__name__
    setattr(cls, "__init__", _init)  # noqa: B010
    return dataclass(cls, init=False, eq=False, repr=False)


@cache
def _fields_of(cls: Any) -> tuple[Field[Any], ...]:
    return fields(cls)


def _init(self: Any, /, *values: object, **named: object) -> None:
    own, stored = _fields_of(self.__class__), self.__dict__
    for each, value in zip(own, values, strict=False):
        stored[each.name] = value
    for each in own[len(values) :]:
        if each.name in named:
            stored[each.name] = named.pop(each.name)
        elif each.default is not MISSING:
            stored[each.name] = each.default
        elif each.default_factory is not MISSING:
            stored[each.name] = each.default_factory()
        else:
            raise TypeError(f"{type(self).__name__} needs a value for {each.name}.")
    if named or len(values) > len(own):
        raise TypeError(f"{type(self).__name__} got unexpected values: {', '.join(named) or 'too many'}.")


def _values(self: Any) -> tuple[object, ...]:
    return tuple(getattr(self, each.name) for each in _fields_of(self.__class__) if each.compare)


def _equals(self: Any, other: object) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_values(self))


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in _fields_of(self.__class__) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, value: object = None) -> None:
    raise FrozenInstanceError(f"{type(self).__name__}.{name} cannot be changed.")
