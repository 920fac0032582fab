// Built with orders.go, this puts C code before Go's in the program.
package main

// static int nothing(void) { return 0; }
import "C"

var _ = C.nothing()
