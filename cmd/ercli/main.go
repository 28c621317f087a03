// Ercli finds the records in tables that describe the same thing, and manages
// the stores that keep them in clusters. Run "ercli help" for its commands.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

// version is set by the release build.
var version string

func main() {
	ctx := cancelWithParent(notifyOnShutdown())
	// A closed pipe must come back as an error, so that temporary files are removed.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(newApp().run(ctx, redactArguments(os.Args[1:])))
}
