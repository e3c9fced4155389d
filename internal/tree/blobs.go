package tree

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
)

// blobReader serves file contents from one `git cat-file --batch`, started at the first read.
type blobReader struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
	content  map[string][]byte
}

func newBlobReader(cmd *exec.Cmd) *blobReader {
	return &blobReader{cmd: cmd, content: map[string][]byte{}}
}

func (b *blobReader) start() error {
	requests, err := b.cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := b.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	b.requests, b.answers = requests, bufio.NewReaderSize(answers, 64<<10)
	return b.cmd.Start()
}

func (b *blobReader) read(id string) ([]byte, error) {
	if data, done := b.content[id]; done {
		return data, nil
	}
	if b.requests == nil {
		if err := b.start(); err != nil {
			return nil, err
		}
	}
	if _, err := io.WriteString(b.requests, id+"\n"); err != nil {
		return nil, err
	}
	header, err := b.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d\n", &size); err != nil {
		return nil, fmt.Errorf("git does not have the object %s: fetch the commit in full", id)
	}
	data := make([]byte, size+1) // a newline follows the content
	if _, err := io.ReadFull(b.answers, data); err != nil {
		return nil, err
	}
	b.content[id] = data[:size:size]
	return b.content[id], nil
}

func (b *blobReader) close() {
	if b.requests != nil {
		b.requests.Close()
		_ = b.cmd.Wait() // every answer was read already
	}
}
