<?php
// Does what each line of standard input says, and answers with the change in
// gc_status(). It greets with its PID. In a server the order is $ORDER.

class Node
{
    public $peer;
}

class Mortal extends Node
{
    public static $last_words;

    public function __destruct()
    {
        (self::$last_words)();
    }
}

function litter(int $pairs, string $class = Node::class)
{
    while ($pairs--) {
        $one = new $class();
        $one->peer = new Node();
        $one->peer->peer = $one;
    }
}

function automatic(int $pairs)
{
    litter($pairs);
}

// The second call has nothing to examine, and is no run.
function asked(int $times)
{
    while ($times--) {
        litter(10);
        gc_collect_cycles();
        gc_collect_cycles();
    }
}

function nested()
{
    Mortal::$last_words = function () {
        gc_collect_cycles();
        usleep(50000);
    };
    litter(1, Mortal::class);
    gc_collect_cycles();
}

function fatal()
{
    Mortal::$last_words = fn () => str_repeat("x", 1 << 40);
    litter(1, Mortal::class);
    gc_collect_cycles();
}

// A child takes the orders from here on.
function hand_over()
{
    if (pcntl_fork()) {
        pcntl_wait($status);
        exit();
    }
}

function mortals(int $times)
{
    Mortal::$last_words = fn () => null;
    while ($times--) {
        litter(1, Mortal::class);
        gc_collect_cycles();
    }
}

function hoard(int $mebibytes)
{
    static $kept;
    while ($mebibytes--) {
        $kept[] = str_repeat("x", 1 << 20);
    }
}

function obey(string $line)
{
    $words = explode(" ", trim($line));
    $before = gc_status();
    array_shift($words)(...$words);
    $change = ["pid" => getmypid()];
    foreach (gc_status() as $name => $value) {
        $change[$name] = $value - $before[$name];
    }
    $change["now"] = ["used" => memory_get_usage()] + gc_status();
    echo json_encode($change), "\n";
}

if (PHP_SAPI != "cli") {
    obey($_SERVER["ORDER"] ?? getenv("ORDER"));
} else {
    echo getmypid(), "\n";
    while ($line = fgets(STDIN)) {
        obey($line);
    }
}
