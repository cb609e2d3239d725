from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "docs" / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_example_runs_and_shows_a_result(script, python, tmp_path):
    assert python(script, cwd=tmp_path, MPLBACKEND="Agg").strip()
