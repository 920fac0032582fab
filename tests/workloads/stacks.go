// Starts cycles under many kinds of frame. Each order answers with Go's own
// backtraces.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sort"
	"sync"
)

var seen [][]string

//go:noinline
func note() func() {
	addresses := make([]uintptr, 1000)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	stack := []string{}
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		stack = append([]string{fmt.Sprintf("%s:%d in %s", frame.File, frame.Line, frame.Function)}, stack...)
	}
	seen = append(seen, stack)
	return runtime.GC
}

//go:noinline
func collect() { note()() }

func inlined() { collect() }

func inlinedTwice() { inlined() }

type shop struct{}

//go:noinline
func (*shop) sell() { inlinedTwice() }

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	} else {
		collect()
	}
}

func kinds() {
	inlinedTwice()
	new(shop).sell()
	sort.Search(1, func(int) bool { collect(); return true })
	var done sync.WaitGroup
	done.Add(1)
	go func() {
		descend(3)
		done.Done()
	}()
	done.Wait()
}

var kept []byte

//go:noinline
func allocate() {
	for round := 0; round < 1000; round++ {
		kept = make([]byte, 40000)
	}
}

func main() {
	debug.SetGCPercent(-1)
	fmt.Println(os.Getpid())
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		seen = nil
		switch orders.Text() {
		case "kinds":
			kinds()
		case "deep":
			descend(400)
		case "allocate":
			debug.SetGCPercent(100)
			allocate()
			debug.SetGCPercent(-1)
		}
		json.NewEncoder(os.Stdout).Encode(seen)
	}
}
