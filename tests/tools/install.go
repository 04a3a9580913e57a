// Package tools installs the servers and programs that tests, lint and the
// benchmark need, and runs the servers on loopback.
//
// Everything goes into one folder outside the checkout: ESFERRY_TOOLS_DIR, or
// else esferry-tools under /var/tmp. That is not under the home folder because
// root has to run the search servers as nobody, who may not be able to enter there.
package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const (
	lintVersion        = "2.12.2"
	elasticdumpVersion = "6.125.1"
)

// Linter installs golangci-lint and returns its path.
func Linter(ctx context.Context) (string, error) {
	prefix, err := installConda(ctx, "golangci-lint-"+lintVersion, "golangci-lint="+lintVersion)
	return filepath.Join(prefix, "bin", "golangci-lint"), err
}

// Elasticdump installs elasticdump, and Node.js if the machine has none, and
// returns the start of its command line.
func Elasticdump(ctx context.Context) ([]string, error) {
	node, nodeErr := exec.LookPath("node")
	npm, npmErr := exec.LookPath("npm")
	if nodeErr != nil || npmErr != nil {
		prefix, err := installConda(ctx, "nodejs-22", "nodejs=22")
		if err != nil {
			return nil, err
		}
		node, npm = filepath.Join(prefix, "bin", "node"), filepath.Join(prefix, "bin", "npm")
	}
	prefix, err := install("elasticdump-"+elasticdumpVersion, func(prefix string) error {
		path := "PATH=" + filepath.Dir(node) + string(filepath.ListSeparator) + os.Getenv("PATH")
		_, err := runInstaller(ctx, path, npm, "install", "--prefix", prefix,
			"--ignore-scripts", "--no-audit", "--no-fund", "elasticdump@"+elasticdumpVersion)
		return err
	})
	return []string{node, filepath.Join(prefix, "node_modules", "elasticdump", "bin", "elasticdump")}, err
}

var errNoMicromamba = errors.New("micromamba is not on the PATH: install it (https://mamba.readthedocs.io)")

func installConda(ctx context.Context, name string, packages ...string) (string, error) {
	return install(name, func(prefix string) error { return createConda(ctx, prefix, packages...) })
}

func createConda(ctx context.Context, prefix string, packages ...string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return errNoMicromamba
	}
	// Installed files are links into the package cache and share its modes, so
	// the user's own cache, which may be private, will not do.
	cache := "CONDA_PKGS_DIRS=" + filepath.Join(filepath.Dir(prefix), "packages")
	create := []string{micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	_, err = runInstaller(ctx, cache, append(create, packages...)...)
	return err
}

// runInstaller runs a command with one more variable, which may be empty, and returns its output.
func runInstaller(ctx context.Context, variable string, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), variable)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", filepath.Base(command[0]), err, output)
	}
	return output, nil
}

// install returns the folder of the tool name, calling fill unless an earlier
// call has finished. Processes that come at once take turns.
func install(name string, fill func(prefix string) error) (string, error) {
	root, err := folder()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(root, name)
	marker := filepath.Join(prefix, ".installed")
	installed := func() bool {
		_, err := os.Stat(marker)
		return err == nil
	}
	if installed() {
		return prefix, nil
	}

	unlock, err := Lock(root)
	if err != nil {
		return "", err
	}
	defer unlock()
	if installed() {
		return prefix, nil
	}
	if err := os.RemoveAll(prefix); err != nil { // what an interrupted install left
		return "", err
	}
	defer syscall.Umask(syscall.Umask(0o022)) // Servers run as another user, who must read it.
	if err := fill(prefix); err != nil {
		return "", fmt.Errorf("cannot install %s: %w", name, err)
	}
	fmt.Fprintln(os.Stderr, "installed", prefix)
	return prefix, os.WriteFile(marker, nil, 0o644)
}

// Lock waits until no other process holds the lock on a folder, and takes it.
func Lock(dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() { _ = file.Close() }, nil
}

// folder returns the folder that holds all tools, creating it if need be.
func folder() (string, error) {
	dir := os.Getenv("ESFERRY_TOOLS_DIR")
	if dir == "" {
		dir = "/var/tmp/esferry-tools"
		if uid := os.Geteuid(); uid != 0 {
			dir += "-" + strconv.Itoa(uid)
		}
	}
	if err := mkdirForAll(dir); err != nil {
		return "", err
	}
	// Anyone may create a folder in /var/tmp, and programs from this one get run.
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s belongs to another user: name a folder of your own in ESFERRY_TOOLS_DIR", dir)
	}
	return filepath.Abs(dir)
}

// mkdirForAll leaves the mode of a folder that exists as it is.
func mkdirForAll(dir string) error {
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}
