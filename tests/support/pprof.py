"""Reads the stacks in one of Go's CPU profiles, which is a protocol buffer."""
import collections
import gzip
import io

# Fields of a Profile.
SAMPLE, LOCATION, FUNCTION, STRING = 2, 4, 5, 6


def read_number(stream):
    number = shift = 0
    while True:
        byte, = stream.read(1)
        number |= (byte & 0x7f) << shift
        if byte < 0x80:
            return number
        shift += 7


def fields_of(message):
    """Each field's values, by its number. A value is a number or bytes."""
    stream, fields = io.BytesIO(message), collections.defaultdict(list)
    while stream.tell() < len(message):
        key, value = read_number(stream), read_number(stream)
        fields[key >> 3].append(stream.read(value) if key & 7 else value)
    return fields


def numbers_in(values):
    """A repeated number may be packed into bytes."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        stream = io.BytesIO(value)
        while stream.tell() < len(value):
            yield read_number(stream)


def stacks_in(path):
    """Yields the functions on each stack, and how many samples it had."""
    profile = fields_of(gzip.decompress(path.read_bytes()))
    names = {function[1][0]: profile[STRING][function[2][0]].decode()
             for function in map(fields_of, profile[FUNCTION])}
    places = {place[1][0]: [names[fields_of(line)[1][0]] for line in place[4]]
              for place in map(fields_of, profile[LOCATION])}
    for sample in map(fields_of, profile[SAMPLE]):
        yield ([name for place in numbers_in(sample[1])
                for name in places[place]], next(numbers_in(sample[2])))
