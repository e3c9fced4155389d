package fix

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// written is a folder with a.yaml and z.yaml, a writer that has read it, and contents for both and a new file between them.
func written(t *testing.T) (Writer, map[string][]byte) {
	t.Helper()
	read := fstest.MapFS{"a.yaml": {Data: []byte("old a")}, "z.yaml": {Data: []byte("old z")}}
	w := Writer{Root: t.TempDir(), Read: read}
	must(t, os.CopyFS(w.Root, read))
	must(t, os.Chmod(filepath.Join(w.Root, "a.yaml"), 0o600))
	must(t, os.Chmod(filepath.Join(w.Root, "z.yaml"), 0o755))
	return w, map[string][]byte{"a.yaml": []byte("new a"), "new/deep/m.yaml": []byte("new m"), "z.yaml": []byte("new z")}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listing gives the mode and content of each file below a folder, and names each folder.
func listing(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if all[name] = ""; err == nil && !entry.IsDir() {
			info, _ := entry.Info()
			content, _ := os.ReadFile(filepath.Join(root, name))
			all[name] = info.Mode().String() + " " + string(content)
		}
		return err
	}))
	return all
}

func TestWriteKeepsModesAndLeavesNothingElse(t *testing.T) {
	w, files := written(t)
	must(t, w.Write(files))
	want := map[string]string{
		".": "", "new": "", "new/deep": "",
		"a.yaml": "-rw------- new a", "new/deep/m.yaml": "-rw-r--r-- new m", "z.yaml": "-rwxr-xr-x new z",
	}
	if diff := cmp.Diff(want, listing(t, w.Root)); diff != "" {
		t.Error(diff)
	}
}

func TestWriteChangesNothingWhenOneFileCannotBeWritten(t *testing.T) {
	for message, spoil := range map[string]func(t *testing.T, w *Writer, last string){
		"`z.yaml` is read-only":     func(t *testing.T, _ *Writer, last string) { must(t, os.Chmod(last, 0o444)) },
		"`z.yaml` has changed":      func(t *testing.T, _ *Writer, last string) { must(t, os.WriteFile(last, []byte("saved"), 0o644)) },
		"changed since it was read": func(t *testing.T, _ *Writer, last string) { must(t, os.Remove(last)) },
		"symbolic link":             func(t *testing.T, w *Writer, _ string) { must(t, os.Symlink(".", filepath.Join(w.Root, "new"))) },
		"exists but was not read": func(_ *testing.T, w *Writer, _ string) {
			delete(w.Read.(fstest.MapFS), "z.yaml")
		},
		"`new/deep/m.yaml` cannot be written": func(t *testing.T, w *Writer, _ string) {
			must(t, os.WriteFile(filepath.Join(w.Root, "new"), nil, 0o644))
		},
		"`z.yaml` cannot be written: disk failure": func(_ *testing.T, w *Writer, last string) {
			w.rename = func(from, to string) error {
				if to == last {
					return errors.New("disk failure")
				}
				return os.Rename(from, to)
			}
		},
	} {
		t.Run(message, func(t *testing.T) {
			w, files := written(t)
			spoil(t, &w, filepath.Join(w.Root, "z.yaml"))
			before := listing(t, w.Root)
			if err := w.Write(files); err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("got the error %v", err)
			}
			if diff := cmp.Diff(before, listing(t, w.Root)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// A process that is killed stops between two renames.
func TestEveryFileIsWholeBetweenRenames(t *testing.T) {
	w, files := written(t)
	renames := 0
	w.rename = func(from, to string) error {
		renames++
		for _, name := range []string{"a", "z"} {
			if content, _ := os.ReadFile(filepath.Join(w.Root, name+".yaml")); string(content) != "old "+name && string(content) != "new "+name {
				t.Errorf("%s.yaml holds %q", name, content)
			}
		}
		return os.Rename(from, to)
	}
	if must(t, w.Write(files)); renames != len(files) {
		t.Errorf("%d renames", renames)
	}
}
