package ship_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/esferry/esferry/tests/rig"
)

var yamlBlock = regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")

// pipelinesIn returns a YAML text if it is a pipeline, and the pipelines in the
// ConfigMaps of one that is for Kubernetes. A Compose file has none.
func pipelinesIn(t *testing.T, text string) (pipelines []string) {
	if !regexp.MustCompile(`(?m)^(apiVersion|services):`).MatchString(text) {
		return []string{text}
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document struct{ Data map[string]string }
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return pipelines
		}
		require.NoError(t, err)
		for name, value := range document.Data {
			if filepath.Ext(name) == ".yaml" {
				pipelines = append(pipelines, value)
			}
		}
	}
}

func TestAllYAMLPassesLintWithNoVariablesSet(t *testing.T) {
	t.Parallel()
	folder, args := t.TempDir(), []string{"lint", "--deprecated"}
	add := func(origin, text string) {
		for i, pipeline := range pipelinesIn(t, text) {
			name := fmt.Sprintf("%s_%d.yaml", strings.ReplaceAll(origin, "/", "_"), i)
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(pipeline), 0o600))
			args = append(args, name)
		}
	}
	project := os.DirFS(rig.Path("."))
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "config/*.yaml", "deploy/*.yaml", "examples/*/*.yaml"} {
		names, _ := fs.Glob(project, pattern)
		require.NotEmpty(t, names, pattern)
		for _, name := range names {
			text := rig.ReadFile(t, rig.Path(name))
			if filepath.Ext(name) == ".yaml" {
				add(name, text)
				continue
			}
			for _, block := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
				add(fmt.Sprintf("%s_line%d", name, 1+strings.Count(text[:block[0]], "\n")), text[block[2]:block[3]])
			}
		}
	}
	require.Contains(t, args, "deploy_kubernetes-deployment.yaml_0.yaml")
	rig.Command{Args: args, Dir: folder}.Run(t).Succeeded()
}

func TestWhatCreatePrintsPassesLint(t *testing.T) {
	t.Parallel()
	args := []string{"lint"}
	for _, components := range []string{
		"eventstore/elasticsearch_request/redis", "document_file//elasticsearch_request", "elasticsearch//document_file", "stdin//elasticsearch",
	} {
		args = append(args, rig.WriteFile(t, "created.yaml", rig.Run(t, "create", components).Succeeded().Stdout))
	}
	rig.Run(t, args...).Succeeded()
}
