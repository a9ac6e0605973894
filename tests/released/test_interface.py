from pathlib import Path

from released.interface import interface


def test_every_released_flag_and_exported_name_is_as_it_was():
    """interface.txt is what `python interface.py` printed at commit 4b7b991."""
    released = Path(__file__).with_name("interface.txt").read_text().splitlines()
    assert sorted(set(released) - set(interface())) == []
