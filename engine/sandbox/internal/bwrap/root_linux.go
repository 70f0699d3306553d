package bwrap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

// systemDirs are those that Root may write to, each with how many levels below it are opened.
// The host's root has no identity inside, so the kernel lets nothing of its own be changed. A directory
// that the upper layer also has takes its owner from there, and so can be written in.
var systemDirs = [...]struct {
	path  string
	depth int
}{{"/usr", 2}, {"/opt", 1}, {"/srv", 1}, {"/var/lib", 1}, {"/var/cache", 1}, {"/var/log", 1}, {"/var/opt", 1}, {"/etc", 1}}

// installDepth is for /usr/local, where installers write as deep as lib/python3/dist-packages.
const installDepth = 3

// rootBuilder builds the system directories of one run.
type rootBuilder struct {
	*builder
	dir string
	// mounts and regions must stay as they are, so a directory that holds one cannot be covered whole.
	mounts, regions []string
}

// addRootMounts adds to the mounts, once the policy's own are in place.
func (b *builder) addRootMounts() error {
	p := b.plan
	if !p.Root {
		return nil
	}
	dir, remove, err := safefile.TempDir(filepath.Join(p.Dirs.Cache, "root"))
	if err != nil {
		return err
	}
	t := &rootBuilder{builder: b, dir: dir, mounts: listMountPoints(), regions: slices.Collect(maps.Keys(p.Layout))}
	b.config.AddCleanup(func() { _ = remove() })
	b.addArgs("--uid", "0", "--gid", "0")
	for _, directory := range systemDirs {
		if err := t.addWritableDir(directory.path, directory.depth); err != nil {
			return fmt.Errorf("cannot make a throwaway %s: %w", directory.path, err)
		}
	}
	return nil
}

func listMountPoints() (points []string) {
	table, _ := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			points = append(points, unescape.Replace(fields[1]))
		}
	}
	return points
}

func getDepth(dir string, depth int) int {
	if dir == "/usr/local" {
		return installDepth
	}
	return depth
}

func (t *rootBuilder) addWritableDir(dir string, depth int) error {
	inside := func(path string) bool { return path != dir && paths.Within(path, dir) }
	entries, err := os.ReadDir(dir)
	if err != nil || t.plan.Resolve(dir).Path != dir || t.plan.Layout.FindRegion(dir).Effect != policy.Readable {
		return nil
	}
	own := filepath.Join(t.dir, strconv.Itoa(len(t.config.Args)))
	upper, work := own+"/files", own+"/work"
	ruled := slices.ContainsFunc(t.regions, inside)
	switch {
	case !ruled && dir == "/etc": // small, and where files are edited in place
		err = errors.Join(os.MkdirAll(own, 0o700), copyReadable(dir, upper))
		t.addArgs("--bind", upper, dir)
	case !ruled && !slices.ContainsFunc(t.mounts, inside):
		err = errors.Join(os.MkdirAll(work, 0o700), copyDirs(dir, upper, depth))
		t.addArgs(t.overlays.buildArgs(overlay{dir, upper, work})...)
	default:
		for _, entry := range entries {
			if child := filepath.Join(dir, entry.Name()); entry.IsDir() && depth > 0 {
				err = errors.Join(err, t.addWritableDir(child, getDepth(child, depth-1)))
			}
		}
		return err
	}
	t.config.Spec.Writable = append(t.config.Spec.Writable, dir)
	t.plan.SystemDirs = append(t.plan.SystemDirs, dir)
	return err
}

// copyDirs makes an empty copy of from and of the directories depth levels down.
func copyDirs(from, to string, depth int) error {
	err := os.Mkdir(to, 0o755)
	if depth == 0 {
		return err
	}
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if child := filepath.Join(from, entry.Name()); entry.IsDir() && err == nil {
			err = copyDirs(child, filepath.Join(to, entry.Name()), getDepth(child, depth-1))
		}
	}
	return err
}

// copyReadable copies what the user can read, and leaves out the rest.
func copyReadable(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		copyPath := to + path[len(from):]
		switch {
		case err != nil:
		case entry.IsDir():
			return os.Mkdir(copyPath, 0o755)
		case entry.Type() == fs.ModeSymlink:
			if target, err := os.Readlink(path); err == nil {
				return os.Symlink(target, copyPath)
			}
		case entry.Type().IsRegular():
			return copyIfReadable(path, copyPath)
		}
		return nil
	})
}

func copyIfReadable(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return nil
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
