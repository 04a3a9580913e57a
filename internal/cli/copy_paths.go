package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/esferry/esferry/internal/format"
)

// checkPaths refuses a name that misleads, and rejects or a checkpoint in a file that has another use.
func (p copyPlan) checkPaths() error {
	uses := map[string]string{}
	if p.source.kind == fileEndpoint {
		if files, err := format.NewReader([]string{p.source.text}, format.Auto); err == nil { // which is reported later
			for _, path := range files.RegularFiles() {
				uses[path], uses[path+format.ManifestSuffix] = "read as the source", "the source's manifest"
			}
		}
	}
	if p.target.kind == fileEndpoint {
		if err := format.CheckName(p.target.text); err != nil {
			return err
		}
		uses[p.target.text], uses[p.target.text+format.ManifestSuffix] = "the target", "the target's manifest"
	}
	for _, flag := range []string{"rejects", "checkpoint"} {
		path := p.flags.String(flag)
		if path == "" {
			continue
		}
		if stdin, _ := os.Stdin.Stat(); p.source.text == format.Stdio && isFile(path, stdin) {
			uses[path] = "read as the source"
		}
		for other, use := range uses {
			if samePath(path, other) {
				return fmt.Errorf("--%s must name a file of its own, and %s is %s", flag, path, use)
			}
		}
		uses[path] = "named by --" + flag
	}
	return format.CheckName(p.flags.String("rejects"))
}

// samePath sees through links, and takes files that do not exist yet.
func samePath(a, b string) bool {
	info, _ := os.Stat(b)
	return a == b || isFile(a, info) || filepath.Base(a) == filepath.Base(b) && sameDirectory(filepath.Dir(a), filepath.Dir(b))
}

func isFile(path string, other fs.FileInfo) bool {
	info, regular := format.RegularFile(path)
	return regular && os.SameFile(info, other)
}

func sameDirectory(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB) // false if either is missing
}
