import pytest

from benchmarks import programs


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A folder for each example of each operator, with its file, inputs and output."""
    folder = tmp_path_factory.mktemp("examples")
    programs.call("write_examples", folder)
    return sorted(folder.iterdir())
