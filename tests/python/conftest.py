"""Fixtures that the comparison tests share. benchmarks/programs.py calls the tools."""

import functools

import pytest

from benchmarks import models, programs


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
