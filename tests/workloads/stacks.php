<?php
// Collects under many kinds of frame. Each order answers with PHP's own
// backtraces, in gctrace's form and without the built-in functions.
$seen = [];

function backtrace()
{
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $stack = [];
    foreach ($calls as $number => $call) {
        $caller = $calls[$number + 1] ?? [];
        $name = $caller['function'] ?? '{main}';
        if (isset($caller['class'])) {
            $name = "{$caller['class']}::$name";
        }
        if (isset($call['file'])) {
            $name = $name == 'eval' ? '{main}' : $name;
            array_unshift($stack, "{$call['file']}:{$call['line']} in $name");
        }
    }
    return $stack;
}

function collect()
{
    $cycle = new stdClass();
    $cycle->self = $cycle;
    unset($cycle);
    $GLOBALS['seen'][] = backtrace(); gc_collect_cycles();
}

class Shop
{
    public function sell()
    {
        collect();
    }

    public static function open($each)
    {
        array_map($each, [1]);
    }
}

function produce()
{
    yield collect();
}

function kinds()
{
    collect();
    (new Shop())->sell();
    Shop::open(function () {
        collect();
    });
    iterator_to_array(produce());
    eval("\n\ncollect();");
}

function deep($depth)
{
    $depth ? deep($depth - 1) : collect();
}

echo getmypid(), "\n";
while ($line = fgets(STDIN)) {
    $seen = [];
    $words = explode(' ', trim($line));
    array_shift($words)(...$words);
    echo json_encode($seen), "\n";
}
