// The input's first letter chooses a failure, and its second what becomes of it.
package main

import (
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

type node struct{ next *node }

func lookup(table []int, index, divisor int) int { return table[index] / divisor }

func follow(n *node) *node { return n.next.next }

func pad(count int) string { return strings.Repeat(" ", count) }

func even(n int) int { return odd(n+1) + 1 }

func odd(n int) int { return even(n+1) + 1 }

func send(c chan int) { c <- 1 }

func receive(c chan int) { <-c }

func await(work func(chan int)) {
	var group sync.WaitGroup
	group.Add(1)
	go func() { work(make(chan int)); group.Done() }()
	group.Wait()
}

func decode(data []byte) {
	switch data[0] {
	case 'i':
		println(lookup([]int{1}, int(data[2]), 1))
	case 'z':
		println(lookup([]int{1}, 0, len(data)-3))
	case 'n':
		println(follow(&node{}))
	case 'p':
		println(pad(-int(data[2])))
	case 'o':
		println(even(0))
	case 's':
		await(send)
	case 'r':
		await(receive)
	}
}

func main() {
	debug.SetMaxStack(1 << 20)
	data, _ := os.ReadFile(os.Args[1])
	if len(data) != 3 {
		os.Exit(2)
	}
	switch data[1] {
	case 'r':
		defer func() { panic(recover()) }()
	case 'c':
		defer func() { recover(); os.Stderr.Write(debug.Stack()); os.Exit(2) }()
	}
	decode(data)
}
