// Package spawn starts worker processes.
//
// Helm's packages take as long to initialise as a small chart takes to review, and
// a worker would pay that again after its parent. So the first worker of a review is
// started from this package's init, and the two load side by side. That runs early
// only while the package imports nothing but os.
package spawn

import "os"

// Command is the argument that makes rbacbot a worker.
const Command = "worker"

// Child is a started worker, and our ends of its standard streams.
type Child struct {
	*os.Process
	In, Out, Err *os.File
}

// passedOn lists the variables that a worker gets: what git needs to run and to read its configuration.
var passedOn = []string{"PATH", "HOME", "USERPROFILE", "SystemRoot", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GOCOVERDIR"}

var ahead = make(chan *Child, 1)

func init() {
	if len(os.Args) > 1 && (os.Args[1] == "review" || os.Args[1] == "lint") {
		// One that is never used ends when its input does. If it cannot start, Worker will say why.
		if child, err := start(); err == nil {
			ahead <- child
		}
	}
}

// Worker returns a new process of this program, running Command.
func Worker() (*Child, error) {
	select {
	case child := <-ahead:
		return child, nil
	default:
		return start()
	}
}

func start() (*Child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	environment := []string{}
	for _, name := range passedOn {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, name+"="+value)
		}
	}
	var ours, theirs [3]*os.File
	for stream := range ours {
		if ours[stream], theirs[stream], err = os.Pipe(); err != nil {
			return nil, err
		}
		if stream == 0 {
			ours[0], theirs[0] = theirs[0], ours[0]
		}
		defer theirs[stream].Close()
	}
	process, err := os.StartProcess(program, []string{program, Command}, &os.ProcAttr{Env: environment, Files: theirs[:]})
	return &Child{process, ours[0], ours[1], ours[2]}, err
}
