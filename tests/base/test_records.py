import copy
import typing

import pytest

from ctxup.base import records


@pytest.mark.parametrize("base", [typing.NamedTuple, records.NamedTuple])
def test_it_behaves_like_the_standard_one(base):
    class Point(base):
        """A point."""

        x: int
        y: int = 2

        @property
        def total(self):
            return self.x + self.y

        def __str__(self):
            return "point"

    point = Point(1)
    assert (point, point.total, str(point), repr(point)) == ((1, 2), 3, "point", "Point(x=1, y=2)")
    assert copy.deepcopy(point._replace(y=5))._asdict() == {"x": 1, "y": 5}
    assert Point.__bases__ == (tuple,) and Point.__doc__ == "A point." and Point.__match_args__ == ("x", "y")
    with pytest.raises(AttributeError):
        point.z = 1
