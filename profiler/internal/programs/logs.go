package programs

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
)

// logFolder remembers what a program's first build said and took. It is only a cache, so
// whatever cannot be read or written is a miss.
type logFolder struct {
	path string
	// driver tells devices and drivers apart.
	driver string
}

type record struct {
	Key  string        `json:"key"`
	Log  string        `json:"log"`
	Took time.Duration `json:"took_ns"`
}

// locate names a file by the key's first three digits, so the folder never passes 4,096 files.
func (f logFolder) locate(s Source) (key, path string) {
	key = fmt.Sprintf("%x", sha256.Sum256([]byte(f.driver+"\x00"+s.Options+"\x00"+s.Text)))
	return key, filepath.Join(f.path, key[:3]+".json")
}

func (f logFolder) read(s Source) (r record, found bool) {
	if f.path == "" {
		return r, false
	}
	key, path := f.locate(s)
	data, err := os.ReadFile(path)
	return r, err == nil && json.Unmarshal(data, &r) == nil && r.Key == key
}

func (f logFolder) write(s Source, r record) {
	var path string
	r.Key, path = f.locate(s)
	if data, err := json.Marshal(r); err == nil && f.path != "" && os.MkdirAll(f.path, 0o700) == nil {
		_ = renameio.WriteFile(path, data, 0o600) // The next build writes it again.
	}
}
