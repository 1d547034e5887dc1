"""Fixtures that the comparison tests share. benchmarks/programs.py calls the tools."""

import functools

import pytest
import seeds

from benchmarks import models, programs


@pytest.fixture(scope="session", autouse=True)
def keep_seeds():
    attempt = programs.attempt

    def attempt_and_keep(program, *arguments):
        result = attempt(program, *arguments)
        if program in ("convert", "rt") and result.returncode == 0:
            seeds.keep_files(arguments)
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(programs, "attempt", attempt_and_keep)
        yield


@pytest.fixture(scope="session")
def data():
    folder = models.data_folder()
    if folder is None:
        pytest.skip("RT_TEST_DATA is not set")
    return folder


@pytest.fixture(scope="session")
def converted(tmp_path_factory):
    """converted(source, *flags) gives an .rtm, and makes each one only once."""

    @functools.cache
    def convert(source, *flags):
        return programs.convert(source, tmp_path_factory.mktemp("rtm") / "model.rtm", *flags)

    return convert
