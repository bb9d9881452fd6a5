"""The manual is true."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from separatrix.settings import Settings

ROOT = Path(__file__).parent.parent


def test_every_setting_is_documented():
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


@pytest.mark.parametrize(
    ("page", "mention"),
    [
        ("README.md", "label,score"),
        ("docs/tutorial.md", "have drifted: monthly_charge"),
        ("docs/api.md", "reason_1_effect"),
        ("docs/operations.md", "ready"),
        ("docs/architecture.md", "logistic"),
        ("docs/data.md", "above the table, line 1; as more of the header, line 3"),
        ("docs/scaling.md", '"rows":4'),
        ("docs/algorithms.md", '"support":'),
        ("docs/validation.md", '"difference":'),
        ("docs/export.md", "probability_yes"),
        ("docs/explanations.md", "reason_1"),
        ("docs/drift.md", "The median is 3, and was 36."),
        ("docs/python.md", "True"),
    ],
)
def test_the_examples_run(server, tmp_path, page, mention):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment, printed = os.environ | {"SEPARATRIX_URL": server.url, "PATH": path, "no_proxy": "*"}, ""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        code = code.replace("localhost:8000", server.url).replace("curl ", "curl --fail-with-body ")
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        if language == "python":
            assert result.stdout.splitlines() == re.findall(r"print\(.*  # (.*)", code)
        printed += result.stdout
    assert mention in printed


def test_every_link_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r'(?:\]\(|src=")([^)#"]+)', page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
