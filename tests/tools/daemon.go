package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const startTimeout = 6 * time.Minute

// Daemon is a server on loopback with a data folder of its own. It keeps its
// port and its data across Stop, Kill and Start. Only Running is safe for concurrent use.
type Daemon struct {
	URL     string
	Address string // host:port

	name    string
	dir     string
	command []string
	env     []string
	account *syscall.Credential // nil to run as the caller
	ready   func(context.Context) bool

	process *os.Process
	exited  chan struct{}
	running atomic.Bool
}

// newDaemon picks a port and makes the data folder.
func newDaemon(name, scheme string) (d *Daemon, port string, err error) {
	root, err := folder()
	if err != nil {
		return nil, "", err
	}
	if port, err = freePort(); err != nil {
		return nil, "", err
	}
	address := "127.0.0.1:" + port
	dir, err := os.MkdirTemp(root, "running-")
	return &Daemon{URL: scheme + "://" + address, Address: address, name: name, dir: dir}, port, err
}

func freePort() (string, error) {
	listener, err := Listen()
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

// Listen listens on a free port of loopback. It picks one below those that the
// system hands out by itself, so that the port stays free while its owner is
// starting or down.
func Listen() (listener net.Listener, err error) {
	for range 100 {
		listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(10000+rand.N(22000)))
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return listener, err
}

// dropRoot hands the daemon and its folder to nobody, if the caller is root.
func (d *Daemon) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return err
	}
	d.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, uid, gid))
	})
}

// Start starts the server and waits until it serves.
func (d *Daemon) Start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(d.dir, "output.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(d.command[0], d.command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, append(os.Environ(), d.env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: d.account}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w (ESFERRY_TOOLS_DIR names another folder to install it in)", d.name, err)
	}
	exited := make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	d.running.Store(true)
	go func() {
		_ = cmd.Wait() // An early end is reported below, with the log.
		d.running.Store(false)
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !d.ready(ctx) {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
			d.Kill()
		}
		output, _ := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("%s did not start:\n%s", d.name, output[max(0, len(output)-4000):]), ctx.Err())
	}
	return nil
}

// Stop shuts the server down in good order.
func (d *Daemon) Stop() { d.end(syscall.SIGTERM) }

// Kill ends the server as a crash would.
func (d *Daemon) Kill() { d.end(syscall.SIGKILL) }

// Close kills the server and deletes its data.
func (d *Daemon) Close() error {
	d.Kill()
	return os.RemoveAll(d.dir)
}

// Running reports whether the server's process is there.
func (d *Daemon) Running() bool { return d.running.Load() }

func (d *Daemon) end(signal syscall.Signal) {
	if d.Running() {
		_ = syscall.Kill(-d.process.Pid, signal) // The group includes a start script's helpers.
		<-d.exited
	}
}

// started returns d running, or an error and nothing left behind.
func (d *Daemon) started(ctx context.Context) (*Daemon, error) {
	if err := d.Start(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}
