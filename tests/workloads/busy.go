// A service that keeps some data and makes garbage with each request. It greets
// with its PID, then carries out one order a line and answers in JSON. Unlike
// orders.go, it leaves the collector's settings to its environment.
package main

import (
	"fmt"
	"hash/fnv"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sort"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const mib = 1 << 20

// It takes 64 bytes.
type entry struct {
	next  *entry
	links [7]*entry
}

var (
	kept   []*entry
	recent [64][]byte
)

func keep(mibs int) {
	for chain := 0; chain < 16*mibs; chain++ {
		var first *entry
		for i := 0; i < mib/16/64; i++ {
			first = &entry{next: first}
		}
		kept = append(kept, first)
	}
}

// Returns a checksum of a page of sorted rows.
func request(number int) uint32 {
	var rows []string
	for i := 0; i < 200; i++ {
		rows = append(rows, "row "+strconv.Itoa((number+i)*7919%10007))
	}
	sort.Strings(rows)
	var page []byte
	for _, row := range rows {
		page = append(page, "<td>"+row+"</td>"...)
	}
	sum := fnv.New32()
	sum.Write(page)
	return sum.Sum32()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Repeats the work until the process has used so much more CPU time.
func forCPU(millis int, work func(i int)) {
	end := cpuTime() + time.Duration(millis)*time.Millisecond
	for i := 0; i%100 != 0 || cpuTime() < end; i++ {
		work(i)
	}
}

func inFourGoroutines(work func()) {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() { work(); group.Done() }()
	}
	group.Wait()
}

// Reads the clock from so deep a stack, to find an interruption that recurs with
// that period. Returns its median length, or 0 if there is none.
func interruption(period time.Duration, depth int) time.Duration {
	if depth > 0 {
		return interruption(period, depth-1)
	}
	const periods, phases = 100, 100
	var gaps [phases][]time.Duration
	var ran, last time.Duration
	for start := time.Now(); ran < periods*period; {
		gap := time.Since(start) - last
		// A longer one is another thread's turn.
		if gap < 500*time.Microsecond {
			ran += gap
			if phase := last % period * phases / period; gap > 500*time.Nanosecond {
				gaps[phase] = append(gaps[phase], gap)
			}
		}
		last += gap
	}
	sort.Slice(gaps[:], func(i, j int) bool { return len(gaps[i]) > len(gaps[j]) })
	most, usual := gaps[0], len(gaps[phases/2])
	if len(most)-usual < periods/3 {
		return 0
	}
	// The timer's are taken to be the longest of those in its phase.
	sort.Slice(most, func(i, j int) bool { return most[i] > most[j] })
	return most[(len(most)-usual)/2]
}

func carryOut(order string, count int) (answer int) {
	var stats runtime.MemStats
	switch order {
	case "keep":
		keep(count)
	case "serve":
		inFourGoroutines(func() {
			for i := 0; i < count/4; i++ {
				request(i)
			}
		})
	case "serve-for":
		inFourGoroutines(func() { forCPU(count, func(i int) { request(i) }) })
	case "flood-for":
		forCPU(count, func(i int) { recent[i%len(recent)] = make([]byte, 4096) })
	case "find-interruption":
		return int(interruption(time.Duration(count), 40))
	case "gogc":
		debug.SetGCPercent(count)
	case "limit":
		debug.SetMemoryLimit(int64(count) * mib)
	case "procs":
		runtime.GOMAXPROCS(count)
	case "live":
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	case "allocated":
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.TotalAlloc)
	case "start-profile":
		file, _ := os.Create(os.Args[1])
		pprof.StartCPUProfile(file)
	case "stop-profile":
		pprof.StopCPUProfile()
	default:
		panic(order)
	}
	return 0
}

func takeOrders() {
	fmt.Println(os.Getpid())
	for {
		order, count := "", 0
		if fmt.Scanln(&order, &count); order == "" {
			os.Exit(0)
		}
		fmt.Println(carryOut(order, count))
	}
}

// The first thread is kept for main, which only waits.
func init() { runtime.LockOSThread() }

func main() {
	go takeOrders()
	select {}
}
