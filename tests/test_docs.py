"""The manual is true."""

from pathlib import Path

from separatrix.settings import Settings

ROOT = Path(__file__).parent.parent


def test_every_setting_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []
