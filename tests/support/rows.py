"""Reads gctrace's CSV files, and adds their rows up."""
import collections
import csv
import datetime
import io
import os

NUMBERS = {"pid", "tid", "parent",
           "collection", "collections", "pauses", "examined",
           "collected", "uncollectable", "lost"}


def convert(column, cell):
    if column == "counters":
        pairs = (pair.split("=") for pair in cell.split())
        return {name: int(value) for name, value in pairs}
    if cell == "":
        return None
    if column in NUMBERS or column.endswith(("_ns", "_bytes")):
        return int(cell)
    return cell


def parse_csv(text):
    whole_lines = text[:text.rfind("\n") + 1]
    return [{column: convert(column, cell) for column, cell in row.items()}
            for row in csv.DictReader(io.StringIO(whole_lines), strict=True)]


def read_csv(path):
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        data = file.read()
    return parse_csv(data[:data.rfind(b"\n") + 1].decode())


def seconds(timestamp):
    moment = datetime.datetime.strptime(timestamp, "%Y-%m-%dT%H:%M:%S.%f%z")
    return moment.timestamp()


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def counter(rows, name):
    return sum(row["counters"].get(name, 0) for row in rows)


def collections_of(rows, **wanted):
    """Collections by generation, among the rows with the wanted cells."""
    counts = collections.Counter()
    for row in rows:
        if all(row[column] == value for column, value in wanted.items()):
            counts[row["generation"]] += row["collections"] or 0
    return dict(+counts)


def paused_ns(row):
    """For a row of any file."""
    if "total_ns" in row:
        return row["total_ns"]
    if row["event"] == "pause":
        return row["pause_ns"]
    return row["counters"].get("total_ns", 0)


def is_counted(row):
    return (row["pauses"] or row["collections"] or row.get("total_ns")
            or row.get("event") == "estimate")


def totals(rows):
    """Collections, pauses and time for each process and generation. A
    sampled runtime may have no count of collections."""
    sums = collections.defaultdict(lambda: (0, 0, 0))
    for row in rows:
        if is_counted(row):
            key = row["pid"], row["runtime"], row["generation"]
            added = row["collections"], row["pauses"], paused_ns(row)
            sums[key] = tuple(None if None in pair else sum(pair)
                              for pair in zip(sums[key], added))
    return dict(sums)
