"""HotSpot's advice: a program that earns each piece, and the same program
after following it. The benchmark measures what that gains.
"""
import pytest

from support import advice, cgroups
from support.advice import JAVA_SCENES, java_flags_in
from support.jvm import DEFAULT
from support.rows import total

JDKS = [DEFAULT, pytest.param("openjdk-25", marks=pytest.mark.slow)]


@pytest.fixture
def play(jdk, children, folder):
    """Threads that wait for a CPU are slow to stop too, so these do not."""
    def run(name, flags, arguments, **settings):
        return advice.play_java(folder / f"run-{len(children)}", children,
                                jdk(name), flags, *arguments.split(),
                                wrapper=cgroups.joining(group), **settings)
    with cgroups.cgroup() as group:
        cgroups.favour(group)
        yield run


@pytest.mark.parametrize("scene", JAVA_SCENES)
@pytest.mark.parametrize("name", JDKS)
def test_following_the_advice_helps(play, name, scene):
    wanted, flags, arguments = JAVA_SCENES[scene]
    before = play(name, flags.split(), arguments)
    piece = before.earned(wanted)
    assert f"Advice ({wanted}): " in before.tracer.stderr
    if scene == "late":
        assert before.waited_more_than_it_worked()
        assert "off-cpu" not in before.advice
    after = play(name, [*flags.split(), *java_flags_in(piece)], arguments)
    if wanted in ("jvm-heap", "jvm-stall"):
        # No heap is large enough for a program that only allocates.
        assert total(before.all, "collections") >= 2 * total(after.all,
                                                             "collections")
    else:
        assert wanted not in after.advice


@pytest.mark.parametrize("collector", ["Serial", "G1", "Z"])
def test_a_healthy_program_earns_nothing(play, collector):
    play(DEFAULT, [f"-XX:+Use{collector}GC", "-Xms512m", "-Xmx512m"],
         "arrays 1 300000").assert_healthy()


@pytest.mark.parametrize("flag, status", [
    ("-XX:+UseG1GC", 1), ("-XX:+ExitOnOutOfMemoryError", 3)])
@pytest.mark.parametrize("name", JDKS)
def test_a_death_of_a_full_heap_is_diagnosed(play, name, flag, status):
    run = play(name, ["-Xmx64m", flag], "leak", status=status)
    assert "threw OutOfMemoryError 1 time." in run.earned(
        "heap-full")["evidence"]
    assert "heap-full" in run.from_snapshots()
