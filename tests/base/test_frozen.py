import copy
from dataclasses import FrozenInstanceError, asdict, field, replace

import pytest

from ctxup.base.frozen import frozen


@frozen
class Login:
    user: str
    key: str = field(default="", repr=False)


@frozen
class OtherLogin(Login):
    pass


def test_values_are_equal_by_class_and_fields():
    assert len({Login("a", "k"), Login("a", "k"), Login("a"), OtherLogin("a", "k")}) == 3
    assert copy.deepcopy(Login("a", "k")) == replace(Login("a"), key="k")
    assert asdict(Login("a")) == {"user": "a", "key": ""}


@pytest.mark.parametrize(("values", "named"), [("", {}), ("abc", {}), ("a", {"user": "b"}), ("a", {"other": "b"})])
def test_wrong_arguments_are_refused(values, named):
    with pytest.raises(TypeError):
        Login(*values, **named)


def test_a_hidden_field_is_not_shown():
    assert repr(Login("a", "secret")) == "Login(user='a')"


@pytest.mark.parametrize("name", ["user", "key", "new"])
def test_nothing_can_be_changed(name):
    with pytest.raises(FrozenInstanceError):
        setattr(Login("a"), name, "b")
    with pytest.raises(FrozenInstanceError):
        delattr(Login("a"), name)
