"""What following each piece of advice gains, on a program that earns it."""
from support import advice, cgroups, jvm, lua, node, php, saved
from support.advice import GHC_IDLE_SOON, RUBY_SPARE_SLOTS, cpu_ns
from support.rows import counter, total


def falls(what, before, after, factor, unit="ms"):
    """The target is a fall by that factor."""
    return before > 0 and before >= factor * after, (
        f"{what}: {before:,.2f} {unit} to {after:,.2f} {unit} "
        f"(target: at most 1/{factor})")


def cpu_ms(*runs, **wanted):
    return [cpu_ns(run.pauses(**wanted)) / 1e6 for run in runs]


def longest_cpu_ms(*runs):
    return [max(row["cpu_ns"] for row in run.automatic) / 1e6 for run in runs]


def python_gains(lab, play):
    python = lab.copy("python")
    yield falls("python-freeze, longest pause", *longest_cpu_ms(
        play(python, "large_heap"), play(python, "large_heap", "freeze")), 3)
    yield falls("python-freeze, a gunicorn worker's", *longest_cpu_ms(
        advice.serve(python, lab.spawn, lab.gctrace),
        advice.serve(python, lab.spawn, lab.gctrace, FREEZE="1")), 3)

    before = play(python, "churn")
    after = play(python, "churn",
                 advice.threshold_in(before.earned("python-threshold")))
    yield falls("python-threshold", *cpu_ms(before, after), 5)

    runs = play(python, "requests", 1), play(python, "requests", 0)
    yield falls("python-explicit", *(
        whole - at_exit for whole, at_exit
        in zip(cpu_ms(*runs), cpu_ms(*runs, cause="shutdown"))), 4)


def ruby_gains(lab, play):
    ruby = lab.copy("ruby")
    before = play(ruby, "short_lived_buffers")
    after = play(ruby, "short_lived_buffers",
                 env=advice.settings_in(before.earned("ruby-malloc")))
    yield falls("ruby-malloc", *cpu_ms(before, after), 1.5)

    before = play(ruby, "long_lived_buffers", env=RUBY_SPARE_SLOTS)
    after = play(ruby, "long_lived_buffers", env={
        **RUBY_SPARE_SLOTS,
        **advice.settings_in(before.earned("ruby-oldmalloc"))})
    yield falls("ruby-oldmalloc, majors",
                *cpu_ms(before, after, generation="major"), 2)

    before = play(ruby, "start_up")
    after = play(ruby, "start_up",
                 env=advice.settings_in(before.earned("ruby-heap-growth")))
    yield falls("ruby-heap-growth", *cpu_ms(before, after), 2)


def ghc_gains(lab, play):
    haskell = advice.haskell_scenes(lab.new_path())
    before = play(haskell, "churn", 1000)
    after = play(haskell, "churn", 1000, "+RTS",
                 advice.rts_option_in(before.earned("ghc-allocation-area")))
    yield falls("ghc-allocation-area", *cpu_ms(before, after), 3)

    scene = "serve", 1_000_000, *GHC_IDLE_SOON
    before = play(haskell, *scene)
    after = play(haskell, *scene,
                 advice.rts_option_in(before.earned("ghc-idle")))
    yield falls("ghc-idle", *cpu_ms(before, after, cause="idle"), 2)


def luajit_gains(lab, play):
    luajit = lua.private_copy("luajit", lab.new_path())
    phases = (play(luajit, scene).pauses(phase="atomic")
              for scene in ("one_table", "split_tables"))
    yield falls("luajit-atomic, mean phase",
                *(cpu_ns(rows) / len(rows) / 1e6 for rows in phases), 5)


def jvm_gains(lab, _):
    java = jvm.private_copy("java", lab.new_path())
    figures = {"jvm-stall": ("stall_ns", "stalled"),
               "jvm-safepoint": ("sync_ns", "waiting for threads")}

    def play(flags, arguments):
        return advice.play_java(lab.new_path(), lab.children, java, flags,
                                *arguments.split())

    for scene, (wanted, flags, arguments) in advice.JAVA_SCENES.items():
        figure, label = figures.get(wanted, ("gc_cpu_ns", "GC's CPU"))
        before = play(flags.split(), arguments)
        remedy = advice.java_flags_in(before.earned(wanted))
        after = play([*flags.split(), *remedy], arguments)
        yield falls(f"{wanted}, {scene}, {' '.join(remedy)}, {label}", *(
            counter(run.tracer.events(), figure) / 1e6
            for run in (before, after)), 2)


def gc_cpu_ms(*runs):
    """With that of the helper threads."""
    return [(counters["gc_cpu_ns"] + counters.get("gc_cpu_ns_est", 0)) / 1e6
            for counters in (saved.only_process(run.tracer.record)["counters"]
                             for run in runs)]


def node_gains(lab, _):
    build = node.private_copy(node.DISTRIBUTION, lab.new_path())

    def play(*scene, flags=""):
        return advice.play_node(lab.new_path(), lab.children, build, *scene,
                                flags=flags)

    for name, scene, flags, factor in (
            ("node-semi-space", ("requests", 2000, 32), "", 2),
            ("node-heap-limit", ("cache", 72, 1000),
             "--max-old-space-size=100", 1.5)):
        before = play(*scene, flags=flags)
        after = play(*scene, flags=advice.node_options_in(before.earned(name)))
        yield falls(name, *gc_cpu_ms(before, after), factor)
    yield falls("node-external", *gc_cpu_ms(play("buffers", 1200, 0),
                                            play("buffers", 1200, 1)), 5)


def php_gains(lab, play):
    build = php.private_copy("debian", lab.new_path())
    yield falls("php-futile", *cpu_ms(play(build, "import"),
                                      play(build, "import_without_gc")), 2)


def quota_gains(lab, play):
    python, ratios = lab.copy("python"), []
    for prepare in cgroups.limit_to_a_tenth_of_a_cpu, cgroups.favour:
        with cgroups.cgroup() as group:
            prepare(group)
            pauses = play(python, "collections", 6, 200_000,
                          wrapper=cgroups.joining(group)).all
        ratios.append(total(pauses, "pause_ns") / cpu_ns(pauses))
    yield falls("off-cpu, pause over CPU time", *ratios, 2, unit="times")


def gains(lab):
    """Times are the CPU time of pauses."""
    def play(build, *arguments, **settings):
        return advice.play(lab.new_path(), lab.children, build, *arguments,
                           **settings)

    for measure in (python_gains, ruby_gains, ghc_gains, luajit_gains,
                    jvm_gains, node_gains, php_gains, quota_gains):
        yield from measure(lab, play)
