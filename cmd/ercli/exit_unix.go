//go:build unix

package main

import "syscall"

var closedPipeErrors = []error{syscall.EPIPE}
