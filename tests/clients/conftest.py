import pytest
from typer.testing import CliRunner

from separatrix.cli import app


@pytest.fixture(scope="module")
def run(server):
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--url", server.url], env={"COLUMNS": "300"})
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run
