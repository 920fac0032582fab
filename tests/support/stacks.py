"""Reads a recording's `stack` column as docs/formats.md describes it."""
import urllib.parse

CUT = "(cut)"


def decode(rows):
    """Yields each row's frames, the outermost first."""
    stacks, frames = {"s0": []}, {}
    for row in rows:
        name, _, definition = (row["stack"] or "s0").partition("=")
        if definition:
            caller, *steps = definition.split(";")
            first = int(name[1:]) - len(steps) + 1
            for number, step in enumerate(steps, first):
                frame, is_new, text = step.partition("=")
                if is_new:
                    frames[frame] = urllib.parse.unquote(text)
                stacks[f"s{number}"] = [*stacks[caller], frames[frame]]
                caller = f"s{number}"
        yield stacks[name]


def of_collections(tracer, **wanted):
    """The first stack of each collection, among pauses with those cells."""
    rows, found = tracer.events(), {}
    for row, stack in zip(rows, decode(rows)):
        if (row["event"] == "pause" and row["collection"]
                and all(row[name] == cell for name, cell in wanted.items())):
            assert row["where"] == (stack[-1] if stack else None)
            found.setdefault((row["pid"], row["collection"]), stack)
    return [found[key] for key in sorted(found)]
