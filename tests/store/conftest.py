import shutil
import subprocess

import pytest

from tests.servers import require


@pytest.fixture
def disk(tmp_path):
    """A disk of 40 MB of the test's own."""
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
    require(shutil.which("mount") and not subprocess.run(command).returncode, "The right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
