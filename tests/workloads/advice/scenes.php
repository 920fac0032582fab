<?php
// Programs that earn advice, or do not. The argument names a scene.

// A shorter run gets no advice.
const LEAST_SECONDS = 1.2;
const ROWS = 1400000;

class Row
{
    public $table;
}

// Every row leads to all the others, so each run walks them all in vain.
function import()
{
    global $table;
    $table = new stdClass();
    for ($count = 0; $count < ROWS; $count++) {
        $row = new Row();
        $row->table = $table;
        $table->rows[] = $row;
    }
}

function import_without_gc()
{
    gc_disable();
    import();
    gc_enable();
    // The roots that have piled up set off one run.
    gc_collect_cycles();
}

function cycles()
{
    for ($count = 0; $count < 4 * ROWS; $count++) {
        $row = new Row();
        $row->table = $row;
    }
}

ini_set("memory_limit", "256M");
$end = microtime(true) + LEAST_SECONDS;
$argv[1]();
usleep((int) max(0, 1e6 * ($end - microtime(true))));
