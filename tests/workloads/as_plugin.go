// Built with orders.go, this makes a plugin for the host of with_plugins.go.
package main

func CarryOut(order string, count int) int {
	return carryOut(order, count)
}
