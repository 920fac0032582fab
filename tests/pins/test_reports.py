"""Each report format, for each sample of a released file format."""
import os
import pathlib

import pytest

from support.processes import run_gctrace
from support.saved import FORMATS

PINS = pathlib.Path(__file__).parent / "reports"
SAMPLES = sorted(str(path.relative_to(FORMATS))
                 for path in FORMATS.rglob("*") if path.is_file())
SUFFIXES = {"text": "txt", "json": "json", "markdown": "md", "html": "html",
            "pystats": "pystats.txt", "trace": "trace.json"}


def all_output(*arguments):
    result = run_gctrace(*arguments, cwd=FORMATS,
                         env={"PATH": os.environ["PATH"], "TZ": "UTC"})
    return result.stdout + result.stderr


def pin_of(sample, suffix):
    return PINS / f"{os.path.splitext(sample)[0].replace('/', '-')}.{suffix}"


@pytest.mark.parametrize("form", SUFFIXES)
@pytest.mark.parametrize("sample", SAMPLES)
def test_report(assert_pinned, sample, form):
    assert_pinned(pin_of(sample, SUFFIXES[form]),
                  all_output("report", "--format", form, sample))


@pytest.mark.parametrize("sample", SAMPLES)
def test_diff(assert_pinned, sample):
    assert_pinned(pin_of(sample, "diff.txt"),
                  all_output("diff", sample, "1/recording.csv"))
