// Built with orders.go, this makes a library for go_libraries.c.
package main

import "C"

import "runtime/debug"

func init() {
	debug.SetGCPercent(-1)
}

//export carry_out
func carry_out(order *C.char, count C.int) {
	carryOut(C.GoString(order), int(count))
}

//export own_figures
func own_figures() *C.char {
	return C.CString(report())
}
