<?php
// As sampled.py. In a server the order is $ORDER.
const ROUNDS_PER_LONG_PAUSE = 40;

class Node
{
    public $peer;
}

function cpu()
{
    $used = getrusage();
    return $used["ru_utime.tv_sec"] + $used["ru_stime.tv_sec"]
        + ($used["ru_utime.tv_usec"] + $used["ru_stime.tv_usec"]) / 1e6;
}

function collect(int $cycles, array &$own)
{
    while ($cycles--) {
        $node = new Node();
        $node->peer = $node;
    }
    $start = microtime(true);
    $cpu = cpu();
    gc_collect_cycles();
    $cpu = cpu() - $cpu;
    $own["gc_cpu"] += $cpu;
    return [$start, microtime(true) - $start, $cpu];
}

function run(float $seconds)
{
    $own = ["gc_cpu" => 0, "pauses" => [], "pid" => getmypid()];
    $runs = gc_status()["runs"];
    $began = cpu();
    for ($round = 0; cpu() - $began < $seconds; $round++) {
        collect(20000, $own);
        for ($sum = $number = 0; $number < 500000; $number++) {
            $sum += $number % 7;
        }
        if ($round % ROUNDS_PER_LONG_PAUSE == 0) {
            $own["pauses"][] = collect(2500000, $own);
        }
    }
    $own["cpu"] = cpu() - $began;
    $own["counts"] = ["full" => gc_status()["runs"] - $runs];
    return $own;
}

function obey(string $line)
{
    $words = explode(" ", trim($line));
    echo json_encode(array_shift($words)(...$words)), "\n";
}

ini_set("memory_limit", "-1");
// That leaves the buffer of roots in use, so only the script collects.
gc_disable();
if (PHP_SAPI != "cli") {
    obey($_SERVER["ORDER"]);
} else {
    echo getmypid(), "\n";
    while ($line = fgets(STDIN)) {
        obey($line);
    }
}
