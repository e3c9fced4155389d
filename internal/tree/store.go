package tree

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// store serves git's objects from one `git cat-file --batch`, started at the first read.
// Commits, folders and files all come through it, since a start of git costs as much as a hundred of them.
type store struct {
	mutex    sync.Mutex
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader

	content map[string][]byte  // by id
	folders map[string][]entry // by id
}

func newStore(cmd *exec.Cmd) *store {
	return &store{cmd: cmd, content: map[string][]byte{}, folders: map[string][]entry{}}
}

func (s *store) start() error {
	if s.requests != nil {
		return nil
	}
	requests, err := s.cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	s.requests, s.answers = requests, bufio.NewReaderSize(answers, 64<<10)
	return s.cmd.Start()
}

// commit returns the id of the commit that a revision names, and that of its top folder.
func (s *store) commit(revision string) (id, top string, found bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if strings.ContainsAny(revision, "\r\n\x00") || s.start() != nil {
		return "", "", false
	}
	s.send([]string{revision + "^{commit}"})
	id, text, err := s.receive(revision)
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	top, found = strings.CutPrefix(string(firstLine), "tree ")
	return id, top, found && err == nil
}

func (s *store) read(id string) ([]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	err := s.fetch([]string{id})
	return s.content[id], err
}

// folder returns the entries of a tree object. Commits that have the same folder share them.
func (s *store) folder(id string) ([]entry, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if entries, known := s.folders[id]; known {
		return entries, nil
	}
	if err := s.fetch([]string{id}); err != nil {
		return nil, err
	}
	s.folders[id] = s.parseFolder(string(s.content[id]), len(id)/2)
	return s.folders[id], nil
}

// prefetch asks for objects all at once: a round trip for each costs more than its content.
func (s *store) prefetch(ids []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_ = s.fetch(ids) // reading the object reports it
}

func (s *store) fetch(ids []string) (failure error) {
	ids = slices.DeleteFunc(ids, func(id string) bool { return s.content[id] != nil })
	if len(ids) == 0 {
		return nil
	}
	if err := s.start(); err != nil {
		return err
	}
	s.send(ids)
	for _, id := range ids {
		_, data, err := s.receive(id)
		s.content[id], failure = data, cmp.Or(failure, err)
	}
	return failure
}

// send asks for objects. If writing fails, so does reading.
func (s *store) send(names []string) {
	write := func() { _, _ = io.WriteString(s.requests, strings.Join(names, "\n")+"\n") }
	if len(names) == 1 {
		write()
	} else {
		go write() // git stops reading while its answers wait
	}
}

// receive reads one answer: "id kind size", and then the content.
func (s *store) receive(name string) (id string, content []byte, err error) {
	header, err := s.answers.ReadString('\n')
	if err != nil {
		return "", nil, missingObject(name)
	}
	id, _, _ = strings.Cut(header, " ")
	size, err := strconv.Atoi(header[strings.LastIndexByte(header, ' ')+1 : len(header)-1])
	if err != nil {
		return "", nil, missingObject(name)
	}
	data := make([]byte, size+1) // a newline follows the content
	if _, err := io.ReadFull(s.answers, data); err != nil {
		return "", nil, err
	}
	return id, data[:size:size], nil
}

func missingObject(name string) error {
	return fmt.Errorf("git does not give the object %s: a partial clone must be able to fetch from its remote; check any other with `git fsck`", name)
}

// parseFolder reads records of the form "mode name\x00id", with the id in binary.
func (s *store) parseFolder(data string, idSize int) []entry {
	entries := make([]entry, 0, len(data)/(idSize+len("100644 a.yaml\x00"))+1)
	for {
		record, rest, _ := strings.Cut(data, "\x00")
		if len(rest) < idSize {
			break
		}
		mode, name, _ := strings.Cut(record, " ")
		e, known := s.entry(mode, hex.EncodeToString([]byte(rest[:idSize])))
		if e.name, data = name, rest[idSize:]; known && name != "." && fs.ValidPath(name) && !strings.Contains(name, "/") {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, byName)
	return slices.CompactFunc(entries, func(a, b entry) bool { return a.name == b.name })
}

// entry returns that of an object with one of git's modes.
func (s *store) entry(octal, id string) (e entry, known bool) {
	const typeBits, file, link, folder, submodule = 0o170000, 0o100000, 0o120000, 0o040000, 0o160000
	mode, _ := strconv.ParseUint(octal, 8, 32) // what is no mode is no file
	e = entry{id: id, store: s, submodule: mode&typeBits == submodule}
	switch mode & typeBits {
	case folder, submodule:
		e.mode = fs.ModeDir
	case link:
		e.mode = fs.ModeSymlink
	}
	return e, e.mode != 0 || mode&typeBits == file
}

func (s *store) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.requests != nil {
		s.requests.Close()
		_ = s.cmd.Wait() // every answer was read already
	}
}
