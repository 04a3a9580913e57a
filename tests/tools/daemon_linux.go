package tools

import "syscall"

// dieWithParent stops a server even if a test panics or is killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
