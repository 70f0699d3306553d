package approval

import (
	"os"
	"strings"
	"testing"
	"time"

	"paddock/engine/paths"
	"paddock/engine/policy"
	"paddock/engine/safefile"
)

func TestSavedGrantsOfFormat1OpenAndANewerFormatIsLeftAlone(t *testing.T) {
	const format1 = `{"version":1,"grants":[
		{"id":"grant-a","pattern":"one.test:8080","sessions":["s"],"until":"2999-01-01T00:00:00Z"},
		{"id":"grant-b","pattern":"two.test","until":"2001-01-01T00:00:00Z"}]}`
	dirs := paths.ForHome(t.TempDir())
	write := func(text string) {
		if err := safefile.WritePrivate(savedPath(dirs), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	write(format1)
	grants, err := SavedGrants(dirs)
	if err != nil || len(grants) != 1 || grants[0].ID != "grant-a" || grants[0].Sessions[0] != "s" ||
		!grants[0].Until.After(time.Now()) || !grants[0].Pattern.Matches(policy.Destination{Host: "one.test", Port: 8080}) {
		t.Fatal(grants, err)
	}
	if err := SaveGrants(dirs, nil); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(savedPath(dirs)); err == nil {
		t.Error("the file outlived its grants")
	}

	newer := strings.Replace(format1, `"version":1`, `"version":2`, 1)
	write(newer)
	err = SaveGrants(dirs, grants)
	if kept, _ := os.ReadFile(savedPath(dirs)); err == nil || string(kept) != newer {
		t.Errorf("%v, and the file holds %s", err, kept)
	}
}
