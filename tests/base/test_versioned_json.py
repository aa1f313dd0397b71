import datetime

import pytest

from ctxup.base.errors import CtxupError
from ctxup.base.versioned_json import VersionedJson

FORMAT = VersionedJson(2, if_damaged="Move it aside.")


def test_content_comes_back_with_its_version_and_its_dates(tmp_path):
    path, times = tmp_path / "state.json", [datetime.date(2020, 1, 2), datetime.time(3), datetime.datetime(2020, 1, 2)]
    assert FORMAT.load(path, dict) is None
    FORMAT.save(path, {"times": times, "names": {"b", "a"}})
    assert FORMAT.load(path, dict) == {"version": 2, "times": times, "names": ["a", "b"]}


def test_an_older_version_is_read_and_a_newer_one_is_refused():
    assert FORMAT.parse(b'{"version": 1}', "state.json", dict) == {"version": 1}
    with pytest.raises(CtxupError, match="newer ctxup") as caught:
        FORMAT.parse(b'{"version": 3}', "state.json", dict)
    assert caught.value.code == "newer_state"


@pytest.mark.parametrize("data", [b"", b"[]", b"{}", b"\xff", b'{"version": "2", "a": 1}', b'{"version": 2}'])
def test_damage_is_reported_with_the_fix(data):
    with pytest.raises(CtxupError, match=r"state\.json is damaged") as caught:
        FORMAT.parse(data, "state.json", lambda stored: stored["a"])
    assert (caught.value.code, caught.value.fix) == ("damaged_state", "Move it aside.")
