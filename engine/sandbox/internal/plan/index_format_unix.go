//go:build unix

package plan

import (
	"encoding/binary"
	"hash/crc32"
)

// encodeIndex puts what was found before the tree, so that a launch can go on without reading that.
// The checksum stands in for a sync: a torn index is merely slow.
func encodeIndex(found []string, top *folder) []byte {
	data := make([]byte, 4)
	number := func(n uint64) { data = binary.AppendUvarint(data, n) }
	text := func(s string) { number(uint64(len(s))); data = append(data, s...) }
	texts := func(all []string) {
		number(uint64(len(all)))
		for _, s := range all {
			text(s)
		}
	}
	var encode func(*folder)
	encode = func(f *folder) {
		text(f.name)
		text(f.ignore)
		number(f.stamp)
		number(f.ignoreStamp)
		texts(f.found)
		number(uint64(len(f.children)))
		for _, child := range f.children {
			encode(child)
		}
	}
	texts(found)
	encode(top)
	binary.BigEndian.PutUint32(data, crc32.ChecksumIEEE(data[4:]))
	return data
}

// indexReader reads an index in order: texts, then tree. Once broken, it finds nothing.
type indexReader struct {
	data   []byte
	broken bool
}

func openIndex(data []byte) *indexReader {
	if len(data) < 4 || binary.BigEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:]) {
		return &indexReader{broken: true}
	}
	return &indexReader{data: data[4:]}
}

func (r *indexReader) number() uint64 {
	value, size := binary.Uvarint(r.data)
	r.data, r.broken = r.data[max(size, 0):], r.broken || size <= 0
	return value
}

func (r *indexReader) count() int {
	n := r.number()
	if r.broken = r.broken || n > uint64(len(r.data)); r.broken {
		return 0
	}
	return int(n)
}

func (r *indexReader) text() string {
	n := r.count()
	text := string(r.data[:n])
	r.data = r.data[n:]
	return text
}

func (r *indexReader) texts() (all []string) {
	for range r.count() {
		all = append(all, r.text())
	}
	return all
}

// tree returns nil for anything but a whole one.
func (r *indexReader) tree() *folder {
	top := &folder{}
	if r.fill(top); r.broken {
		return nil
	}
	return top
}

func (r *indexReader) fill(f *folder) {
	f.name, f.ignore, f.stamp, f.ignoreStamp, f.found = r.text(), r.text(), r.number(), r.number(), r.texts()
	children := make([]folder, r.count())
	f.children = make([]*folder, len(children))
	for i := 0; i < len(children) && !r.broken; i++ {
		f.children[i] = &children[i]
		r.fill(&children[i])
	}
}
