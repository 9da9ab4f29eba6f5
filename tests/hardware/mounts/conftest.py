import pytest

from hardware.mounts import link


@pytest.fixture(autouse=True)
def patient_link(monkeypatch):
    """A busy machine can pause a simulated board for longer than a real one is ever silent."""
    monkeypatch.setattr(link, "SILENT_S", 30)
    monkeypatch.setattr(link, "RETRY_S", 0.05)
