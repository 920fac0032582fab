"""report --format html, as Chromium draws it. Values are read off the plots,
against their own scales."""
import math
import random
import re
import statistics

import pytest

from support import browser as browsers
from support import recordings, saved
from support.recordings import SAMPLES, attach, pause, row, stand_in

UNITS = {"ps": 1e-3, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "%": 0.01}
CENTRE = "(b => [b.x + b.width / 2, b.y + b.height / 2])" \
         "(e.getBoundingClientRect())"
ARK_LOG = "".join(
    f"[TID 00002a] I/gc: [{n}] [YOUNG (Young)] Mar 01 12:00:0{n}.000 G1 GC "
    f"freed 1MB, 0B LOS objects, 90% free, 2MB/20MB, {ending}\n"
    for n, ending in enumerate([
        "phase: COMMON_PAUSE paused: 2.000ms total: 2.000ms",
        "phase: COMMON_PAUSE paused: 40.000ms total: 40.000ms",
        "phase: COMMON_PAUSE paused: soon"], 1))


@pytest.fixture(scope="module")
def browser():
    running = browsers.Browser()
    yield running
    running.close()


@pytest.fixture
def show(browser, folder):
    def run(source, zone="UTC", **view):
        if isinstance(source, list):
            source = saved.write(folder / "in.csv", source)
        page = folder / "report.html"
        made = recordings.report("html", "-o", page, source, zone=zone)
        assert made.returncode == 0, made.stderr
        assert page.stat().st_size < 2**20
        browser.open(page, **view)
        assert browser.requests() == [page.as_uri()]
        assert browser.complaints() == []
        assert not re.search(r"\b(nan|inf)\b", page.read_text())
        return browser
    return run


def number(label):
    digits, unit = re.fullmatch(r"([\d.]+)(\D+)", label).groups()
    return float(digits) * UNITS[unit]


def scale(places, labels):
    """From a place on the screen to the value that the ticks give it."""
    low, high = number(labels[0]), number(labels[-1])

    def value(place):
        share = (place - places[0]) / (places[-1] - places[0])
        return low * (high / low) ** share if low else high * share
    return value


def violin(page, measure, index=0):
    """The 10% quantile, mean and 90% quantile: as drawn, and as written."""
    one = f"figure.{measure} .violin:nth-of-type({index + 1})"
    value = scale([x for x, _ in page.each(f"{one} .grid", CENTRE)],
                  page.each(f"figure.{measure} .scale text"))
    return ([value(page.each(f"{one} .{mark}", CENTRE)[0][0])
             for mark in ("p10", "mean", "p90")],
            [number(label) for label in page.each(f"{one} .marks b")])


def marks(values):
    ranked = sorted(values)
    low, high = (ranked[math.ceil(len(ranked) * percent / 100) - 1]
                 for percent in (10, 90))
    return [low, statistics.fmean(values), high]


def dots(page):
    """The first timeline's: share of the way across, and length."""
    ticks = page.each("section:first-of-type .timeline .length",
                      "[+e.getAttribute('y'), e.textContent]")
    length = scale(*zip(*ticks))
    paths = page.each("section:first-of-type .dots", "e.getAttribute('d')")
    return sorted(((float(x) - 10) / 980, length(float(y))) for x, y
                  in re.findall(r"M([\d.]+) ([\d.]+)", "".join(paths)))


def text(page):
    return page.evaluate("document.body.innerText")


@pytest.mark.parametrize("count", [1, 3, 2000])
def test_violins_mark_the_mean_and_the_quantiles(show, count):
    chance, generations = random.Random(count), []
    for index in range(3):
        sizes = [chance.randrange(500, 900) * 10**index for _ in range(count)]
        generations.append([
            pause(1000 * at + index, int(size * chance.lognormvariate(4, 1)),
                  generation=index, examined=size,
                  collected=int(size * chance.uniform(0.1, 0.9)))
            for at, size in enumerate(sizes)])
    page = show([attach(), *sum(generations, [])])
    measures = {"pause": lambda p: p["pause_ns"],
                "efficiency": lambda p: p["collected"] / p["examined"],
                "per-object": lambda p: p["pause_ns"] / p["examined"]}
    for index, pauses in enumerate(generations):
        for measure, of in measures.items():
            expected = marks([of(p) for p in pauses])
            drawn, written = violin(page, measure, index)
            assert drawn == pytest.approx(expected, rel=0.02)
            assert drawn[1] == pytest.approx(expected[1], rel=0.003)
            # Labels have two digits.
            assert written == pytest.approx(expected, rel=0.07)
    assert "estimate" not in text(page)


def test_a_violin_is_thick_where_the_values_are(show):
    lengths = [10_000] * 300 + [1_000_000] * 100
    page = show([attach(), *(pause(2000 * at, ns)
                             for at, ns in enumerate(lengths))])
    [outline] = page.each(".pause .shape", "e.getAttribute('d')")
    heights = [float(y) for y in outline[1:-1].split()[1::2]]
    widths = [low - high for high, low in zip(heights, heights[::-1])]
    widths = widths[:len(widths) // 2]
    assert widths[0] == pytest.approx(3 * widths[-1], rel=0.03)
    assert widths[len(widths) // 2] < 1


def test_estimates_are_labelled(show):
    page = show([attach(), pause(1, 7000, collected=35,
                                 counters="examined_est=700")])
    assert page.each("figure:has(em)", "e.className") == \
        ["efficiency", "per-object"]
    assert violin(page, "efficiency")[1] == pytest.approx([0.05] * 3)
    assert violin(page, "per-object")[1] == [10] * 3


def test_without_objects_it_says_how_to_get_them(show):
    page = show([attach(), pause(1, 7000, collected=35)])
    assert page.each(".violins figure", "e.className") == ["pause"]
    assert "was not recorded. --deep gives it" in text(page)


def test_few_pauses_are_each_drawn_in_local_time(show):
    page = show([attach(), pause(9 * 10**6, 3 * 10**8), pause(10**6, 40_000),
                 pause(5 * 10**6, 10**6), row("detach", 10**7)],
                zone="IST-5:30")
    assert dots(page) == [pytest.approx(dot, rel=0.01) for dot in
                          [(0.1, 40_000), (0.5, 10**6), (0.9, 3 * 10**8)]]
    assert page.each(".time") == [f"17:30:{s:02}" for s in range(0, 11, 2)]
    assert page.each(".peak") == ["300ms"]


def test_long_pauses_stay_visible_among_many(show):
    chance = random.Random(2)
    lengths = [chance.randrange(20_000, 90_000) for _ in range(50_000)]
    long_ones = {at: 10**7 + 1000 * at for at in range(1234, 50_000, 2500)}
    pauses = [pause(1000 * at, long_ones.get(at, ns))
              for at, ns in enumerate(lengths)]
    chance.shuffle(pauses)
    drawn = dots(show([attach(), *pauses, row("detach", 50 * 10**6)]))
    assert 200 < len(drawn) <= 512
    assert [dot for dot in drawn if dot[1] > 10**5] == [
        pytest.approx((at / 50_000, ns), rel=0.01)
        for at, ns in long_ones.items()]


def test_tables_hold_causes_phases_places_and_counters(show):
    page = show([attach(), *(
        pause(10**5 * at, ns, cause=cause, phase="mark", where=where,
              counters="steps=600")
        for at, (ns, cause, where) in enumerate([
            (10**6, "threshold", "a.py:1"), (6 * 10**6, "explicit", "b.py:2"),
            (10**6, "threshold", "a.py:1")]))])
    assert [(r["Cause"], r["Pauses"], r["Share of pause time"])
            for r in page.table(".causes")] == [("explicit", "1", "75%"),
                                                ("threshold", "2", "25%")]
    assert [(r["Place"], r["Total"]) for r in page.table(".places")] == \
        [("b.py:2", "6.0ms"), ("a.py:1", "2.0ms")]
    assert page.table(".phases")[0]["Total"] == "8.0ms"
    assert page.table(".longest")[0]["Began"] == "2026-03-01 12:00:00.100 UTC"
    assert page.each(".counters dt, .counters dd") == ["steps", "1,800"]


def test_lost_omitted_and_unfinished_pauses_are_owned_up_to(show):
    page = show([attach(), pause(10, 50_000),
                 stand_in("lost", 500, 7, 9 * 10**7, 8 * 10**7),
                 stand_in("omitted", 600, 4, 400, 200),
                 row("unfinished", 700, generation="2", pause_ns=3 * 10**9)])
    assert "Lost: 7 of" in text(page) and "-m: 4 of" in text(page)
    assert "had lasted 3.00s" in page.each(".warning")[0]
    assert [ns for _, ns in dots(page)] == \
        pytest.approx([50_000, 8 * 10**7], rel=0.01)
    assert page.each(".pause .marks b")[0] == "-"


def test_the_worst_of_thousands_are_shown_and_the_rest_counted(show):
    pids = range(1, 3001)
    page = show([*(attach(pid=pid) for pid in pids),
                 *(pause(pid, 1000 * pid, pid=pid) for pid in pids)])
    *listed, rest = page.table(".processes")
    assert [int(r["PID"]) for r in listed] == list(range(3000, 2975, -1))
    assert (rest["Process"], rest["Pauses"]) == ("2,975 more", "2,975")
    assert len(page.each(".process")) == 10
    assert all(page.each("a", "!!document.querySelector(e.hash)"))


def test_a_process_that_was_crowded_out_says_so(show):
    pids = range(1, 5001)
    page = show([*(attach(pid=pid) for pid in pids),
                 *(pause(at, pid, pid=pid, generation=at, examined=1)
                   for pid in pids for at in range(8)),
                 pause(2 * 10**6, 10**9, pid=1)])
    first, second, *_ = page.each(".process")
    assert "room for only its last 1 " in first
    assert "room for only" not in second
    assert page.each("#process-1 .peak") == ["1.00s"]


def test_snapshots_give_totals_and_pause_times(show):
    page = show(SAMPLES / "snapshots.csv")
    young = page.table("#process-2 .generations")[0]
    assert (young["Pauses"], young["Total"], young["Longest"]) == \
        ("36", "1.1ms", "170us")
    assert len(page.each(".pause .shape")) == 5
    assert page.each(".efficiency .marks b")[0] == f"{127 / 9165:.2%}"
    assert "--record gives" in text(page)


def test_a_log_keeps_its_times_and_counts_what_it_cannot_read(show, folder):
    log = folder / "ark.log"
    log.write_text(ARK_LOG)
    page = show(log, zone="IST-5:30")
    assert page.table(".longest")[0]["Began"].startswith("Mar 01 12:00:0")
    assert all(tick.startswith("12:00:0") for tick in page.each(".time"))
    assert [ns for _, ns in dots(page)] == \
        pytest.approx([2 * 10**6, 40 * 10**6], rel=0.01)
    assert "1 line that looked like" in page.each(".warning")[0]


def test_advice_comes_with_its_evidence(show):
    page = show([attach(), *(
        pause(10**6 * at, 2 * 10**8, generation=2, cause="threshold",
              examined=10**6, collected=1) for at in range(30))])
    evidence, remedy = page.each(".advice p")[:2]
    assert "200ms" in evidence and "gc.freeze()" in remedy
    assert show([attach(), pause(1, 5000)]).each(".advice") == []


def test_text_stays_text(show, folder):
    words = "</title><script>x()</script><img src=x> '\"&amp; \\x1b \\xff é"
    name = "<i>'\"&lt;"
    page = show(saved.write(folder / "<u>&amp;.csv", [
        attach(command=words, host=words, version=words), attach(pid=5),
        pause(1, 5, where=words, cause=name, phase=name, generation=name,
              counters=f"{name}=1")]))
    assert page.each("script, img, u, i:not(.bar i)") == []
    assert page.each(".command") == [words]
    assert page.table(".places")[0]["Place"] == words
    assert page.table(".causes")[0]["Generation"] == name
    assert page.each(".counters dt") == [name]
    assert page.evaluate("document.title").endswith("<u>&amp;.csv")


@pytest.mark.parametrize("rows", [
    [], [attach()], [attach(), pause(0, 0, examined=0, collected=0)],
    [attach(), pause(0, 1, examined=10**15, collected=0),
     pause(10**15, 10**14, examined=1, collected=10**15)],
    [attach(), *(pause(at, 5, generation=at) for at in range(12))],
], ids=["empty", "idle", "zero", "huge", "generations"])
def test_odd_input_still_makes_a_page(show, rows):
    assert len(show(rows).each("section")) == 1


def luminance(colour):
    parts = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    return sum(weight * ((part + 0.055) / 1.055) ** 2.4 for weight, part
               in zip((0.2126, 0.7152, 0.0722), parts))


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1280])
def test_it_is_readable(show, scheme, width):
    page = show(SAMPLES / "recording.csv", scheme=scheme, width=width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    paper = luminance(page.each(
        "section", "getComputedStyle(e).backgroundColor")[0])
    assert (paper < 0.5) == (scheme == "dark")
    inks = page.each("section *", "getComputedStyle(e).color") + \
        page.each("text", "getComputedStyle(e).fill")
    for ink in set(inks):
        darker, lighter = sorted([luminance(ink), paper])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5
    boxes = page.each("text", "(b => [b.left, b.right, b.top, b.bottom])"
                              "(e.getBoundingClientRect())")
    boxes = [box for box in boxes if box[0] < box[1]]
    assert len(boxes) > 20
    for index, (left, right, top, bottom) in enumerate(boxes):
        assert 0 <= left and right <= width
        assert not any(left < other[1] and other[0] < right
                       and top < other[3] and other[2] < bottom
                       for other in boxes[:index])


def test_the_flame_graph_weighs_stacks_by_time(show, folder):
    inner = "<b>'\"&amp;.py:2 in sell".replace(";", "%3B")
    rows = [attach(),
            pause(1, 3000, stack=f"s2=s0;f0=shop.py:1 in main;f1={inner}"),
            pause(2, 500, stack="s3=s1;f2=/lib/python3/json.py:3 in dump"),
            pause(3, 500, stack="s3")]
    path = folder / "stacks.csv"
    path.write_text(saved.csv_text(rows, [*saved.COLUMNS, "stack"]))
    page = show(path)

    main, sell, dump = page.each(".flame p", "e.getBoundingClientRect().width")
    assert [sell / main, dump / main] == pytest.approx([0.75, 0.25], abs=0.01)
    assert "<b>'\"&amp;.py:2 in sell" in page.each(".flame p", "e.title")[1]
    assert len(page.each(".flame .own")) == 2 and not page.each(".flame b")
