package tools

import (
	"archive/zip"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// javaHome is the Java in a folder of conda packages.
func javaHome(prefix string) string { return filepath.Join(prefix, "lib", "jvm") }

// platform is this machine, as Elasticsearch names it.
func platform() string {
	return runtime.GOOS + "-" + strings.NewReplacer("amd64", "x64", "arm64", "aarch64").Replace(runtime.GOARCH)
}

type maven struct{ program, variable string }

// findMaven prefers the machine's own, which knows its mirrors and certificates.
func findMaven(ctx context.Context) (maven, error) {
	if program, err := exec.LookPath("mvn"); err == nil {
		return maven{program: program}, nil
	}
	prefix, err := installConda(ctx, "maven-3", "maven=3")
	return maven{filepath.Join(prefix, "bin", "mvn"), "JAVA_HOME=" + javaHome(prefix)}, err
}

func (m maven) run(ctx context.Context, args ...string) error {
	_, err := runInstaller(ctx, m.variable, append([]string{m.program, "--batch-mode", "--quiet"}, args...)...)
	return err
}

// fetchArtifact downloads GROUP:NAME:VERSION:TYPE from Maven Central, and returns its path.
func fetchArtifact(ctx context.Context, artifact string) (string, error) {
	mvn, err := findMaven(ctx)
	if err != nil {
		return "", err
	}
	parts := strings.Split(artifact, ":")
	name := parts[1] + "-" + parts[2]
	folder, err := install(name, func(folder string) error {
		return mvn.run(ctx, "dependency:copy", "-Dartifact="+artifact, "-DoutputDirectory="+folder)
	})
	return filepath.Join(folder, name+"."+parts[3]), err
}

// unzip unpacks one folder of an archive.
func unzip(archive, folder, to string) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer reader.Close()
	files, err := fs.Sub(reader, folder)
	if err != nil {
		return err
	}
	return os.CopyFS(to, files)
}
