package tree

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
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
	err := b.fetch([]string{id})
	return b.content[id], err
}

func (b *blobReader) fetch(ids []string) (failure error) {
	ids = slices.DeleteFunc(ids, func(id string) bool { return b.content[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	if b.requests == nil {
		if err := b.start(); err != nil {
			return err
		}
	}
	// git stops reading while its answers wait, so the two run side by side. If writing fails, so does reading.
	go io.WriteString(b.requests, strings.Join(ids, "\n")+"\n") //nolint:errcheck
	for _, id := range ids {
		failure = cmp.Or(failure, b.receive(id))
	}
	return failure
}

func (b *blobReader) receive(id string) error {
	header, err := b.answers.ReadString('\n')
	if err != nil {
		return err
	}
	size, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(header, id+" blob "), "\n"))
	if err != nil {
		return fmt.Errorf("git does not have the object %s: fetch the commit in full", id)
	}
	data := make([]byte, size+1) // a newline follows the content
	if _, err := io.ReadFull(b.answers, data); err != nil {
		return err
	}
	b.content[id] = data[:size:size]
	return nil
}

func (b *blobReader) close() {
	if b.requests != nil {
		b.requests.Close()
		_ = b.cmd.Wait() // every answer was read already
	}
}
