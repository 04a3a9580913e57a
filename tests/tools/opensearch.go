package tools

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	openSearch3Version = "3.5.0"
	openSearch2Version = "2.19.1"
	knnPlugin          = "org.opensearch.plugin:opensearch-knn:3.5.0.0:zip"
	// Maven Central has no later one, and it runs on 3.5 unchanged.
	securityPlugin = "org.opensearch.plugin:opensearch-security:3.4.0.0:zip"
)

type openSearch struct {
	prefix string
	secure bool
}

func installOpenSearch(ctx context.Context, kind Kind) (openSearch, error) {
	packages := []string{"opensearch=" + openSearch3Version}
	if kind == OpenSearch2 {
		packages = []string{"opensearch=" + openSearch2Version, "openjdk=21"} // It does not start on the newest Java.
	}
	name := strings.Replace(packages[0], "=", "-", 1)
	plugin := map[Kind]string{OpenSearch3KNN: knnPlugin, OpenSearch3Secure: securityPlugin}[kind]
	var archive string
	if plugin != "" {
		var err error
		if archive, err = fetchArtifact(ctx, plugin); err != nil {
			return openSearch{}, err
		}
		name += "-with-" + filepath.Base(filepath.Dir(archive))
	}
	prefix, err := install(name, func(prefix string) error {
		o := openSearch{prefix, kind.isSecure()}
		if err := errors.Join(createConda(ctx, prefix, packages...), mkdirForAll(o.path("plugins"))); err != nil || plugin == "" {
			return err
		}
		folder := o.path("plugins", strings.Split(plugin, ":")[1])
		if err := unzip(archive, ".", folder); err != nil || !o.secure {
			return err
		}
		return o.setUpSecurity(ctx, folder)
	})
	return openSearch{prefix, kind.isSecure()}, err
}

func (o openSearch) path(names ...string) string {
	return filepath.Join(o.prefix, "libexec", "opensearch", filepath.Join(names...))
}

func (o openSearch) javaHome() string { return "OPENSEARCH_JAVA_HOME=" + javaHome(o.prefix) }

func (openSearch) firstVoters() string { return "cluster.initial_cluster_manager_nodes" }

func (o openSearch) configure(node *Daemon, javaOptions string) error {
	config, err := node.copyConfig(o.path())
	node.command = []string{o.path("bin", "opensearch")}
	node.env = []string{
		o.javaHome(),
		"OPENSEARCH_JAVA_OPTS=" + javaOptions,
		"OPENSEARCH_PATH_CONF=" + config,
		"OPENSEARCH_TMPDIR=" + node.dir,
		"TMPDIR=" + node.dir,
	}
	if o.secure {
		node.set(
			"plugins.security.ssl.transport.pemcert_filepath=node.pem",
			"plugins.security.ssl.transport.pemkey_filepath=node.key",
			"plugins.security.ssl.transport.pemtrustedcas_filepath=node.pem",
			"plugins.security.nodes_dn=CN=node",
			"plugins.security.allow_default_init_securityindex=true",
			"plugins.security.restapi.roles_enabled=all_access",
			"plugins.security.unsupported.restapi.allow_securityconfig_modification=true",
			"plugins.security.password.hashing.bcrypt.rounds=4",
		)
	}
	return err
}

// setUpSecurity gives the plugin its config, with one user and the certificate that it needs between nodes.
func (o openSearch) setUpSecurity(ctx context.Context, plugin string) error {
	config := o.path("config", "opensearch-security")
	hash, hashErr := runInstaller(ctx, o.javaHome(), "bash", filepath.Join(plugin, "tools", "hash.sh"), "-r", "4", "-p", adminPassword)
	users := fmt.Sprintf("_meta: {type: internalusers, config_version: 2}\n%s: {hash: %q, backend_roles: [admin]}\n",
		adminName, regexp.MustCompile(`\$2\S+`).Find(hash))
	const roles = "_meta: {type: rolesmapping, config_version: 2}\nall_access: {backend_roles: [admin]}\n"
	return errors.Join(
		hashErr,
		editFile(filepath.Join(plugin, "plugin-descriptor.properties"), regexp.MustCompile(`(?m)^opensearch\.version=.*`), "opensearch.version="+openSearch3Version),
		os.Rename(filepath.Join(plugin, "config"), config),
		os.WriteFile(filepath.Join(config, "internal_users.yml"), []byte(users), 0o644),
		// The sample would give every user a role.
		os.WriteFile(filepath.Join(config, "roles_mapping.yml"), []byte(roles), 0o644),
		writeNodeCertificate(o.path("config", "node")),
	)
}

func writeNodeCertificate(path string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "node"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(20, 0, 0),
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	encodedKey, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(certificateErr, keyErr,
		os.WriteFile(path+".pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o644),
		os.WriteFile(path+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}), 0o644),
	)
}
