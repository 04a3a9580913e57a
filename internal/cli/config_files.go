package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// checkConfigs runs checkSecretFields on all that one of Benthos's commands is about to read.
func checkConfigs(c *cli.Context, env *service.Environment, piped pipedFiles) error {
	var faults []error
	check := func(origin, text string) {
		var told []string // an input and an output of one name have the same fields
		for _, fault := range checkSecretFields(env, text) {
			if !slices.Contains(told, fault.Error()) {
				told, faults = append(told, fault.Error()), append(faults, fmt.Errorf("%s, %w", origin, fault))
			}
		}
	}
	patterns := c.Args().Slice()
	for _, level := range c.Lineage() {
		patterns = slices.Concat(patterns, []string{level.String("config")}, level.StringSlice("resources"))
		for _, setting := range level.StringSlice("set") {
			path, value, _ := strings.Cut(setting, "=")
			// Benthos makes a list of one value where it needs one.
			if inList := settingAsYAML(path+".0", value); len(checkSecretFields(env, inList)) > 0 {
				check("--set "+path, settingAsYAML(path, value))
			}
		}
	}
	for _, path := range configFiles(patterns) {
		text, err := piped.peek(path)
		if piped[path] != nil { // Benthos reports any other file that cannot be read
			faults = append(faults, err)
		}
		check(path, string(text))
		if c.Command.Name == "streams" {
			if err := checkStreamBuffer(text); err != nil {
				faults = append(faults, fmt.Errorf("%s: %w", path, err))
			}
		}
	}
	return errors.Join(faults...)
}

func settingAsYAML(path, value string) (text string) {
	for depth, key := range strings.Split(path, ".") {
		step := key + ":"
		if _, err := strconv.Atoi(key); err == nil {
			step = "-"
		}
		text += "\n" + strings.Repeat(" ", depth) + step
	}
	return text[1:] + " " + value
}

// configFiles expands patterns, folders and Benthos's FOLDER/... to files.
func configFiles(patterns []string) (files []string) {
	for _, pattern := range patterns {
		roots, _ := service.Globs(service.OSFS(), strings.TrimSuffix(pattern, "..."))
		for _, root := range roots {
			_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
				extension := filepath.Ext(path)
				if err == nil && !entry.IsDir() && (extension == ".yaml" || extension == ".yml" || path == root && extension != ".md") {
					files = append(files, path)
				}
				return nil
			})
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// peek reads a file, and leaves its content for Benthos.
func (p pipedFiles) peek(path string) ([]byte, error) {
	if content, piped := p[path]; piped {
		return content()
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.ErrUnsupported)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64)) // on macOS, /dev/stdin shares its offset
}

// pipedFiles are the contents of the pipes among a command's arguments, by the names that Benthos is given.
type pipedFiles map[string]func() ([]byte, error)

// relayPipes puts a pipe of our own in the place of each one in args, as a pipe can be read only once.
func relayPipes(args []string) ([]string, pipedFiles) {
	if len(args) < 2 || runtime.GOOS == "windows" || !slices.Contains([]string{"run", "streams", "lint", "echo"}, args[1]) {
		return args, nil
	}
	args, piped := slices.Clone(args), pipedFiles{}
	for i, arg := range args {
		if info, err := os.Stat(arg); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
			continue
		}
		reader, writer, err := os.Pipe()
		if err != nil {
			continue
		}
		content := sync.OnceValues(func() ([]byte, error) { return os.ReadFile(arg) })
		args[i] = fmt.Sprintf("/dev/fd/%d", reader.Fd())
		piped[args[i]] = content
		relayed = append(relayed, reader)
		go func() {
			defer writer.Close()
			text, _ := content() // checkConfigs reports a failure
			_, _ = writer.Write(text)
		}()
	}
	return args, piped
}

// relayed keeps the collector from closing a pipe that is known only by its name.
var relayed []*os.File
