package tools

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Maven Central has Elasticsearch's core, and none of its other modules.
const (
	elasticsearchOSSVersion = "7.10.2"
	elasticsearch7Version   = "7.17.29"
	elasticsearch8Version   = "8.19.21"
	elasticsearch9Version   = "9.5.3"
)

// moduleSources add GET / and the _data_stream calls to 8 and 9.
//
//go:embed java
var moduleSources embed.FS

type elasticsearch struct {
	kind          Kind
	version, home string
	javaHome      string
}

func installElasticsearch(ctx context.Context, kind Kind) (e elasticsearch, err error) {
	e = elasticsearch{kind: kind, version: elasticsearch8Version}
	java := "25"
	switch kind {
	case ElasticsearchOSS:
		e.version, java = elasticsearchOSSVersion, "11"
	case Elasticsearch7:
		e.version, java = elasticsearch7Version, "17"
	case Elasticsearch9:
		e.version = elasticsearch9Version
	}
	prefix, err := installConda(ctx, "openjdk-"+java, "openjdk="+java)
	if err != nil {
		return e, err
	}
	e.javaHome = javaHome(prefix)
	mvn, err := findMaven(ctx)
	if err != nil {
		return e, err
	}
	// 9 has no archive, but takes its native libraries from that of 8.
	archived := min(e.version, elasticsearch8Version)
	archive, err := fetchArtifact(ctx, "org.elasticsearch.distribution.integ-test-zip:elasticsearch:"+archived+":zip")
	if err != nil {
		return e, err
	}
	e.home, err = install(fmt.Sprintf("elasticsearch-%s-%08x", e.version, sourcesChecksum()), func(home string) error {
		e.home = home
		switch kind {
		case Elasticsearch7, ElasticsearchOSS:
			return unzip(archive, "elasticsearch-"+archived, home)
		case Elasticsearch9:
			return errors.Join(unzip(archive, "elasticsearch-"+archived+"/lib/platform", e.path("lib", "platform")), e.assemble(ctx, mvn))
		}
		if err := unzip(archive, "elasticsearch-"+archived, home); err != nil {
			return err
		}
		_, err := runInstaller(ctx, "ES_JAVA_HOME="+e.javaHome, e.path("bin", "elasticsearch-users"), "useradd", adminName, "-p", adminPassword, "-r", "superuser")
		return errors.Join(err, e.unpackSources(), e.buildModule(ctx))
	})
	return e, err
}

// sourcesChecksum keeps an installation from outliving a change to the module.
func sourcesChecksum() uint32 {
	sum := crc32.NewIEEE()
	paths, _ := fs.Glob(moduleSources, "java/*/*") // the pattern is well formed
	for _, path := range paths {
		text, _ := moduleSources.ReadFile(path)
		_, _ = sum.Write(text)
	}
	return sum.Sum32()
}

func (e elasticsearch) path(names ...string) string {
	return filepath.Join(e.home, filepath.Join(names...))
}

func (e elasticsearch) unpackSources() error { return os.CopyFS(e.home, moduleSources) }

// assemble makes an installation of the jars of 9.
func (e elasticsearch) assemble(ctx context.Context, mvn maven) error {
	if err := e.unpackSources(); err != nil {
		return err
	}
	err := mvn.run(ctx, "--file", e.path("java", "9", "pom.xml"), "-Delasticsearch="+e.version, "dependency:copy-dependencies", "-DoutputDirectory="+e.path("lib"))
	if err != nil {
		return err
	}
	transport, err := e.newModule("transport-netty4", "org.elasticsearch.transport.netty4.Netty4Plugin")
	jars, _ := filepath.Glob(e.path("lib", "*.jar"))
	for _, jar := range jars {
		if name := filepath.Base(jar); strings.Contains(name, "netty") || strings.Contains(name, "ssl-config") {
			err = errors.Join(err, os.Rename(jar, filepath.Join(transport, name)))
		}
	}
	return errors.Join(err, e.buildModule(ctx))
}

func (e elasticsearch) newModule(name, class string) (folder string, err error) {
	folder = e.path("modules", name)
	descriptor := fmt.Sprintf("name=%s\ndescription=%[1]s\nclassname=%s\nversion=%s\nelasticsearch.version=%[3]s\njava.version=21\n", name, class, e.version)
	return folder, errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "plugin-descriptor.properties"), []byte(descriptor), 0o644))
}

func (e elasticsearch) buildModule(ctx context.Context) error {
	folder, err := e.newModule("rig", "rig.Module")
	if err != nil {
		return err
	}
	common, _ := filepath.Glob(e.path("java", "common", "*.java"))
	own, _ := filepath.Glob(e.path("java", e.version[:1], "*.java"))
	classes, programs := e.path("classes"), filepath.Join(e.javaHome, "bin")
	compile := []string{filepath.Join(programs, "javac"), "-proc:none", "-cp", e.path("lib", "*"), "-d", classes}
	if _, err := runInstaller(ctx, "", append(compile, append(common, own...)...)...); err != nil {
		return err
	}
	if e.kind == Elasticsearch9 { // on the class path, where no class of the module may be
		launcher := e.path("launcher", "rig")
		if err := errors.Join(os.MkdirAll(launcher, 0o755), os.Rename(filepath.Join(classes, "rig", "Launcher.class"), filepath.Join(launcher, "Launcher.class"))); err != nil {
			return err
		}
	}
	services := filepath.Join(classes, "META-INF", "services")
	features := filepath.Join(services, "org.elasticsearch.features.FeatureSpecification")
	if err := errors.Join(os.MkdirAll(services, 0o755), os.WriteFile(features, []byte("rig.Features"), 0o644)); err != nil {
		return err
	}
	_, err = runInstaller(ctx, "", filepath.Join(programs, "jar"), "--create", "--file", filepath.Join(folder, "rig.jar"), "-C", classes, ".")
	return err
}

func (elasticsearch) firstVoters() string { return "cluster.initial_master_nodes" }

func (e elasticsearch) configure(node *Daemon, javaOptions string) error {
	if e.kind == Elasticsearch9 {
		return e.configureJars(node, javaOptions)
	}
	config, err := node.copyConfig(e.home)
	temporary := filepath.Join(node.dir, "tmp") // It refuses one that holds the config.
	node.command = []string{e.path("bin", "elasticsearch")}
	node.env = []string{
		"ES_JAVA_HOME=" + e.javaHome,
		"JAVA_HOME=" + e.javaHome, // for 7.10
		"ES_JAVA_OPTS=" + javaOptions,
		"CLI_JAVA_OPTS=-XX:TieredStopAtLevel=1",
		"ES_PATH_CONF=" + config,
		"ES_TMPDIR=" + temporary,
		"TMPDIR=" + temporary,
	}
	if e.kind != ElasticsearchOSS {
		node.set(fmt.Sprint("xpack.security.enabled=", e.kind.isSecure()))
	}
	if e.kind.isSecure() {
		node.set("xpack.license.self_generated.type=trial", "xpack.security.authc.password_hashing.algorithm=bcrypt4")
	}
	return errors.Join(err, os.Mkdir(temporary, 0o755))
}

func (e elasticsearch) configureJars(node *Daemon, javaOptions string) error {
	node.command = append([]string{
		filepath.Join(e.javaHome, "bin", "java"),
		"-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError", // as the start script has them
		"--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED",
		"-Des.distribution.type=tar",
		"-Des.nativelibs.path=" + e.path("lib", "platform", platform()),
		"-Dorg.elasticsearch.nativeaccess.enableVectorLibrary=false", // that of 8 lacks its functions
		"-Djava.io.tmpdir=" + node.dir,
		"-cp", e.path("lib", "*") + string(filepath.ListSeparator) + e.path("launcher"),
	}, append(strings.Fields(javaOptions), "rig.Launcher")...)
	node.set("path.home=" + node.dir)
	return errors.Join(os.Mkdir(filepath.Join(node.dir, "config"), 0o755), os.Symlink(e.path("modules"), filepath.Join(node.dir, "modules")))
}
