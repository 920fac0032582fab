"""Files as people save them give the same report, or say what is wrong."""
import csv
import gzip
import io
import random
import re

import pytest

from support import saved
from support.processes import run_gctrace

SAMPLES = ["recording.csv", "snapshots.csv"]


def rewritten(text, columns=lambda names: names, **dialect):
    reader = csv.DictReader(io.StringIO(text))
    table = [{**row, "note": 'a "b"\nc'} for row in reader]
    return saved.csv_text(table, columns(reader.fieldnames),
                          extrasaction="ignore", **dialect)


def with_header_again(text):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:3], "\ufeff" + lines[0], *lines[3:]])


HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "semicolons": lambda text: "sep=;\n" + rewritten(text, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "reordered": lambda text: rewritten(text, sorted),
    "extra column": lambda text: rewritten(text, lambda n: ["note", *n]),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "title": lambda text: 'GC, "web1"\n\n' + text,
    "no last line end": lambda text: text[:-1],
    "joined": with_header_again,
    "data frame": lambda text: re.sub(r",(\d+)(?=,)", r",\1.0", text),
    "other zone": lambda text: re.sub(r"T13(:[\d:.]+)Z", r" 15\1+02:00", text),
}


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_result_is_the_same(name, change):
    path = saved.FORMATS / "1" / name
    changed = HARMLESS[change](path.read_text())
    assert changed != path.read_text()
    assert saved.processes("-", input=changed) == saved.processes(path)


@pytest.mark.parametrize("columns", [list, sorted])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_row_is_never_half_read(name, columns):
    text = rewritten((saved.FORMATS / "1" / name).read_text(), columns)
    chance = random.Random(1)
    for cut in chance.sample(range(text.index("\n") + 1, len(text)), 25):
        before = text[:text.rfind("\n", 0, cut) + 1]
        whole = text[:text.index("\n", cut) + 1]
        totals = [[each["generations"]
                   for each in saved.processes("-", input=part)]
                  for part in (text[:cut], before, whole)]
        assert totals[0] in totals[1:]


@pytest.mark.parametrize("old, new, line, cause", [
    (",76814,", ",7.68E+04,", 3, "pause_ns '7.68E+04' is not a whole number"),
    (",76814,", ",76.814,", 3, "is not a whole number"),
    (",76814,", ",-5,", 3, "is not a whole number"),
    (",76814,", f",{2**63},", 3, "is not a whole number"),
    (",76814,", ",,", 3, "needs its pause_ns"),
    (",76814,", ",76,814,", 3, "has 26 cells"),
    ("2026-12-25T13:47:28.679383Z", "25/12/2026 13:47", 3, "is not a time"),
    ("28.679383Z", "28.679383", 3, "is not a time"),
    (",pause,", ",nap,", 3, "event 'nap'"),
    (",threshold,", ",\x1b[1m,", 3, "cause '\\x1b[1m' is not a name"),
    ("examined_est=701", "examined_est", 3, "name=number"),
    ('a, b"', "a, b", 2, "a quote is out of place"),
    (",pause_ns,", ",length,", 1, "no column 'pause_ns'"),
    (",cpu_ns,", ",pid,", 1, "two columns are called 'pid'"),
    ("\n2026", "\nTotal,5\n2026", 2, "has 2 cells"),
    ("\n2026", "\n\0\0\0002026", 2, "NUL bytes"),
])
def test_damage_is_named_with_its_line(old, new, line, cause):
    text = (saved.FORMATS / "1/recording.csv").read_text()
    assert old in text
    result = run_gctrace("report", "-", input=text.replace(old, new, 1))
    assert (result.returncode, result.stdout) == (1, "")
    assert f"standard input, line {line}: " in result.stderr
    assert cause in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("encode, cause", [
    (lambda text: text.encode("utf-16"), "iconv"),
    (lambda text: gzip.compress(text.encode()), "zcat"),
    (lambda text: b"", "is empty"),
    (lambda text: text.encode().split(b"\n", 1)[1], "neither the header"),
    (lambda text: b"x" * (3 << 20), "neither the header"),
])
def test_other_files_are_refused(folder, encode, cause):
    path = folder / "file"
    path.write_bytes(encode((saved.FORMATS / "1/recording.csv").read_text()))
    result = run_gctrace("report", path)
    assert result.returncode == 1 and cause in result.stderr
