//go:build unix

package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"paddock/engine/safefile"

	"golang.org/x/sys/unix"
)

// MaxFolders bounds one search, whether for protected paths or for a glob.
const MaxFolders = 500_000

// settleTime covers a second change that leaves a coarse timestamp as it was.
const settleTime = 2 * time.Second

// minShared is how many folders are worth waking another core for.
const minShared = 10

// search finds paths in a tree, again and again. A folder that has not changed
// since the last time costs one stat, however many files it holds.
type search struct {
	root string
	// sort picks from a folder's entries the names to report and the folders to enter.
	sort func(dir string, entries []fs.DirEntry) (found, enter []string)
	// skipIgnored leaves out what .gitignore files name.
	skipIgnored bool
	// writable says that a sandbox can change the modes in this tree.
	writable bool

	top     *folder
	learned atomic.Bool // the tree now differs from the saved one
}

// folder is what a search remembers of one. A zero stamp is never believed.
type folder struct {
	name               string
	stamp, ignoreStamp uint64
	ignore             string
	found              []string
	children           []*folder
}

// pass is one run of a search.
type pass struct {
	*search
	settled time.Time
	folders atomic.Int64
	idle    atomic.Int32 // cores

	mu    sync.Mutex
	found []string
}

func (s *search) run() ([]string, error) {
	if s.top == nil {
		s.top = &folder{}
	}
	p := pass{search: s, settled: time.Now().Add(-settleTime)}
	p.idle.Store(int32(runtime.GOMAXPROCS(0) - 1))
	p.visit(s.top, unix.AT_FDCWD, s.root, s.root, nil, false)
	if slices.Sort(p.found); p.folders.Load() > MaxFolders {
		return p.found, fmt.Errorf("%s holds more than %d folders to search\n  start in a smaller folder, or narrow the rule that names it", s.root, MaxFolders)
	}
	return p.found, nil
}

// stampOf uses the change time, which no program can set back.
func (p *pass) stampOf(dir int, name string) (stamp uint64, mode uint32) {
	var stat unix.Stat_t
	if lstatAt(dir, name, &stat) != nil {
		return 0, 0
	}
	if changed := time.Unix(stat.Ctim.Unix()); changed.Before(p.settled) {
		stamp = uint64(changed.UnixNano()) ^ stat.Ino<<32
	}
	return stamp, uint32(stat.Mode) //nolint:unconvert // 16 bits on macOS
}

// visit brings f up to date. It is called name in the open folder parent, which spares the kernel a long path.
func (p *pass) visit(f *folder, parent int, name, path string, ignored *ignoreFile, afresh bool) {
	stamp, mode := p.stampOf(parent, name)
	if p.folders.Load() > MaxFolders || mode&unix.S_IFMT != unix.S_IFDIR {
		return
	}
	if mode&0o500 != 0o500 && p.writable && changeDirectoryMode(parent, name, mode&0o7777|0o500) == nil {
		stamp = 0
		defer func() { _ = changeDirectoryMode(parent, name, mode&0o7777) }()
	}
	changed := afresh || stamp == 0 || stamp != f.stamp
	if p.skipIgnored && (changed || f.ignore != "") {
		if ignoreStamp, mode := p.stampOf(parent, name+"/.gitignore"); ignoreStamp == 0 || ignoreStamp != f.ignoreStamp {
			text := ""
			if mode&unix.S_IFMT == unix.S_IFREG {
				text, _ = safefile.ReadSmall(path + "/.gitignore")
				text += "\n"
			}
			afresh = afresh || text != f.ignore
			f.ignore, f.ignoreStamp = text, ignoreStamp
		}
	}
	if f.ignore != "" {
		ignored = &ignoreFile{ignored, path, f.ignore}
	}
	if changed || afresh {
		before := f.found
		f.stamp = stamp
		p.list(f, path, ignored)
		p.learned.CompareAndSwap(false, stamp != 0 || !slices.Equal(before, f.found))
	}
	path = strings.TrimSuffix(path, "/")
	for _, name := range f.found {
		p.mu.Lock()
		p.found = append(p.found, path+"/"+name)
		p.mu.Unlock()
	}
	if len(f.children) > 0 {
		p.descend(f.children, parent, name, path, ignored, afresh)
	}
}

func (p *pass) descend(children []*folder, parent int, name, path string, ignored *ignoreFile, afresh bool) {
	p.folders.Add(int64(len(children)))
	prefix := name + "/"
	if len(children) > 3 {
		if fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0); err == nil {
			parent, prefix = fd, ""
			defer func() { _ = unix.Close(fd) }()
		}
	}
	var next atomic.Int64
	left := func() int { return len(children) - int(next.Load()) }
	step := func() {
		if i := int(next.Add(1)) - 1; i < len(children) && (afresh || !p.isSameLeaf(children[i], parent, prefix)) {
			p.visit(children[i], parent, prefix+children[i].name, path+"/"+children[i].name, ignored, afresh)
		}
	}
	var helped sync.WaitGroup
	for ; left() > 0; step() {
		if left() >= minShared && p.enlist() {
			helped.Go(func() {
				for left() > 0 {
					step()
				}
				p.idle.Add(1)
			})
		}
	}
	helped.Wait()
}

// enlist takes an idle core.
func (p *pass) enlist() bool {
	idle := p.idle.Load()
	return idle > 0 && p.idle.CompareAndSwap(idle, idle-1)
}

// isSameLeaf is all that most folders need.
func (p *pass) isSameLeaf(f *folder, parent int, prefix string) bool {
	if f.stamp == 0 || len(f.children)+len(f.found)+len(f.ignore) > 0 {
		return false
	}
	stamp, _ := p.stampOf(parent, prefix+f.name)
	return stamp == f.stamp
}

func (p *pass) list(f *folder, path string, ignored *ignoreFile) {
	var entries []fs.DirEntry
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err == nil {
		entries, err = dir.ReadDir(-1)
		_ = dir.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		f.stamp = 0
	}
	old := make(map[string]*folder, len(f.children))
	for _, child := range f.children {
		old[child.name] = child
	}
	var enter []string
	f.found, enter = p.sort(path, entries)
	slices.Sort(f.found)
	enter = slices.DeleteFunc(enter, func(name string) bool { return ignored.ignores(path + "/" + name) })
	f.children = make([]*folder, len(enter))
	for i, name := range enter {
		if f.children[i] = old[name]; f.children[i] == nil {
			f.children[i] = &folder{name: name}
		}
	}
}
