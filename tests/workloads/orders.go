// Greets with its PID, then carries out one order a line and answers in JSON.
// It collects only during an order, so the figures that it gives are final.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
)

type node struct {
	next    *node
	payload [15]int
}

func churn(rounds int) (sum int) {
	for round := 0; round < rounds; round++ {
		var list *node
		for i := 0; i < 4000; i++ {
			list = &node{next: list}
			list.payload[0] = i ^ round
		}
		for ; list != nil; list = list.next {
			sum += list.payload[0]
		}
	}
	return sum
}

func together(work func(worker int) int) (sum int) {
	const workers = 4
	results := make(chan int)
	for i := 0; i < workers; i++ {
		go func(worker int) { results <- work(worker) }(i)
	}
	for i := 0; i < workers; i++ {
		sum += <-results
	}
	return sum
}

// At one depth or another, the collector's own functions outgrow the stack.
func collectAt(depth int) int {
	if depth == 0 {
		runtime.GC()
		return 0
	}
	return collectAt(depth-1) + 1
}

// It makes no call, so only a signal can stop it.
func spin() (sum int) {
	for i := 0; i < 200000000; i++ {
		sum += i % 7
	}
	return sum
}

func repeat(count int, work func(i int) int) (sum int) {
	for i := 0; i < count; i++ {
		sum += work(i)
	}
	return sum
}

// Files that are built with this one add their orders here.
var otherOrders = map[string]func(count int) int{}

func carryOut(order string, count int) int {
	switch order {
	case "go":
		return carryOut("churn", 20) + carryOut("collect", 3)
	case "churn":
		debug.SetGCPercent(100)
		// This waits for the end of a cycle that is under way.
		defer debug.SetGCPercent(-1)
		return together(func(int) int { return churn(count) })
	case "collect":
		return repeat(count, func(int) int { return collectAt(0) })
	case "deep":
		return repeat(count, func(depth int) int {
			result := make(chan int)
			go func() { result <- collectAt(depth) }()
			return <-result
		})
	case "hold-up":
		return repeat(count, func(int) int {
			result := make(chan int)
			go func() { result <- 0; result <- spin() }()
			return <-result + collectAt(0) + <-result
		})
	case "stop":
		return repeat(count, func(i int) int {
			runtime.ReadMemStats(new(runtime.MemStats))
			runtime.Stack(make([]byte, 64), true)
			runtime.GOMAXPROCS(2 + i%2)
			return 1
		})
	}
	return otherOrders[order](count)
}

// The runtime keeps the pauses of its last 256 cycles.
func report() string {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	each := ""
	for i := uint32(0); i < stats.NumGC && i < 256; i++ {
		if i > 0 {
			each += ","
		}
		each += strconv.FormatUint(stats.PauseNs[i], 10)
	}
	return `{"NumGC":` + strconv.Itoa(int(stats.NumGC)) +
		`,"NumForcedGC":` + strconv.Itoa(int(stats.NumForcedGC)) +
		`,"PauseTotalNs":` + strconv.FormatUint(stats.PauseTotalNs, 10) +
		`,"PauseNs":[` + each + `]}`
}

func readOrder() (order string, count int, ok bool) {
	for letter := make([]byte, 1); ; {
		if n, _ := os.Stdin.Read(letter); n == 0 {
			return "", 0, false
		}
		switch c := letter[0]; {
		case c == '\n':
			return order, count, true
		case c >= '0' && c <= '9':
			count = count*10 + int(c-'0')
		case c != ' ':
			order += string(letter)
		}
	}
}

func say(line string) {
	os.Stdout.WriteString(line + "\n")
}

func main() {
	debug.SetGCPercent(-1)
	say(strconv.Itoa(os.Getpid()))
	for order, count, ok := readOrder(); ok; order, count, ok = readOrder() {
		if order == "stats" {
			say(report())
		} else {
			say(strconv.Itoa(carryOut(order, count)))
		}
	}
}
