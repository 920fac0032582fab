"""Pins: saved output that gctrace must go on giving. They need no root.

`make pins` saves them anew. The commit that changes one gives the reason.
"""
import pytest


def pytest_addoption(parser):
    parser.addoption("--save-pins", action="store_true",
                     help="save today's output in place of comparing it")


@pytest.fixture
def assert_pinned(request):
    def compare(path, text):
        if request.config.getoption("save_pins"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        assert text == path.read_text()
    return compare
