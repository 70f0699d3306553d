// Command paddock is the command line, the launcher and the headless service.
package main

import (
	"os"

	"paddock/app/cli"
)

func main() {
	os.Exit(cli.Main(os.Args))
}
