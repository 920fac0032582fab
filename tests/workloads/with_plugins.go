// Built with orders.go, this makes a host for the plugin of as_plugin.go, which
// the program's argument names.
package main

import (
	"os"
	"plugin"
)

var inPlugin func(order string, count int) int

func load(int) int {
	opened, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	symbol, err := opened.Lookup("CarryOut")
	if err != nil {
		panic(err)
	}
	inPlugin = symbol.(func(string, int) int)
	return 1
}

func init() {
	otherOrders["load"] = load
	otherOrders["plugin-churn"] = func(count int) int {
		return inPlugin("churn", count)
	}
	otherOrders["plugin-collect"] = func(count int) int {
		return inPlugin("collect", count)
	}
}
