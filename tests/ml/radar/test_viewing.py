from ml.core.items import Item
from ml.radar import viewing
from ml.radar.processing.params import LineParams


def test_a_line_that_fills_the_memory_is_still_read_only_once(wire, tmp_path, monkeypatch):
    (tmp_path / "wire.out").write_bytes(wire["wire.out"])
    files, params = [Item.from_path(tmp_path / "wire.out")], LineParams(steps="time_zero(at_ns=1)")
    monkeypatch.setattr(viewing, "REMEMBERED_BYTES", 0)
    first = viewing.view(files, params)
    (tmp_path / "wire.out").unlink()
    assert viewing.view(files, params) == first and first["file_axes"]["time_ns"] == -1
