package ship_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/internal/connection"
	"github.com/esferry/esferry/plugins"
	"github.com/esferry/esferry/tests/rig"
)

var update = flag.Bool("update", false, "write docs/reference instead of checking it")

const generatedNote = "<!-- Generated from the components' specs by `make docs`. -->\n\n"

func TestTheReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	folder, want := rig.Path("docs/reference"), referencePages(t)
	want["schema.json"] = pipelineSchema(t)
	if *update {
		require.NoError(t, os.RemoveAll(folder))
		require.NoError(t, os.Mkdir(folder, 0o755))
		for name, text := range want {
			require.NoError(t, os.WriteFile(folder+"/"+name, []byte(text), 0o644))
		}
	}
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, files, len(want), "run `make docs`")
	for name, text := range want {
		if rig.ReadFile(t, folder+"/"+name) != text {
			t.Errorf("docs/reference/%s is stale: run `make docs`", name)
		}
	}
}

func referencePages(t *testing.T) map[string]string {
	env := service.NewEmptyEnvironment()
	require.NoError(t, plugins.Register(env))
	shared := connectionFields(t)

	pages, rows := map[string]string{}, map[string]string{}
	for _, walk := range []func(func(string, *service.ConfigView)){env.WalkInputs, env.WalkOutputs, env.WalkProcessors, env.WalkCaches} {
		walk(func(name string, view *service.ConfigView) {
			if strings.HasPrefix(name, "esferry_") { // for the bundle's own use
				return
			}
			component, err := view.TemplateData()
			require.NoError(t, err)
			file := fmt.Sprintf("%s-%s.md", component.Type, name)
			pages[file] = componentPage(t, component, shared)
			rows[file] = fmt.Sprintf("| %s | [`%s`](%s) | %s |\n", component.Type, name, file, cell(component.Summary))
		})
	}
	index := generatedNote + "# Reference\n\n| Kind | Component | What it does |\n|---|---|---|\n"
	for _, file := range slices.Sorted(maps.Keys(rows)) {
		index += rows[file]
	}
	pages["README.md"] = index + "\n`esferry list` also names [Benthos's own components](../stock-components.md) and the [`prometheus` exporter](../deploying.md#metrics). " +
		"[schema.json](schema.json) is the JSON Schema of a whole pipeline. An editor with the YAML language server " +
		"uses it for a file that starts with `# yaml-language-server: $schema=PATH/schema.json`.\n"
	pages["connection.md"] = generatedNote + "# Connection fields\n\nEvery `elasticsearch*` component has them. See also [connecting](../connection.md).\n\n" + fieldTable(t, shared)
	return pages
}

func connectionFields(t *testing.T) (fields []service.TemplateDataPluginField) {
	env := service.NewEmptyEnvironment()
	require.NoError(t, env.RegisterCache("connection", service.NewConfigSpec().Fields(connection.Fields()...), nil))
	env.WalkCaches(func(_ string, view *service.ConfigView) {
		component, err := view.TemplateData()
		require.NoError(t, err)
		fields = component.Fields
	})
	return fields
}

func componentPage(t *testing.T, c service.TemplateDataPlugin, shared []service.TemplateDataPluginField) string {
	var page bytes.Buffer
	fmt.Fprintf(&page, "%s# `%s` %s\n\n%s\n", generatedNote, c.Name, c.Type, strings.TrimSpace(c.Summary+"\n\n"+c.Description))
	for _, example := range c.Examples {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n```yaml\n%s\n```\n", example.Title, example.Summary, strings.TrimSpace(example.Config))
	}
	if len(c.Fields) == 0 {
		return page.String()
	}
	page.WriteString("\n## Fields\n\n")
	if strings.HasPrefix(c.Name, "elasticsearch") {
		page.WriteString("It also has the [connection fields](connection.md).\n\n")
		c.Fields = slices.DeleteFunc(c.Fields, func(own service.TemplateDataPluginField) bool {
			return slices.ContainsFunc(shared, func(f service.TemplateDataPluginField) bool { return f.FullName == own.FullName })
		})
	}
	return page.String() + fieldTable(t, c.Fields)
}

func fieldTable(t *testing.T, fields []service.TemplateDataPluginField) string {
	table := "| Field | Type | Default | Meaning |\n|---|---|---|---|\n"
	for _, field := range fields {
		require.NotEmpty(t, field.Description, "the description of %s", field.FullName)
		kind, meaning, fallback := strings.Replace(field.Type, "unknown", "any", 1), field.Description, ""
		if field.IsInterpolated {
			kind += ", interpolated"
		}
		if field.IsSecret {
			kind += ", secret"
		}
		if field.DefaultMarshalled != "" {
			fallback = "`" + field.DefaultMarshalled + "`"
		}
		if len(field.Options) > 0 {
			meaning += " One of `" + strings.Join(field.Options, "`, `") + "`."
		}
		for _, option := range field.AnnotatedOptions {
			meaning += fmt.Sprintf(" `%s`: %s", option[0], option[1])
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", field.FullName, kind, cell(fallback), cell(meaning))
	}
	return table
}

// asciidocLink is how the fields that come from Benthos point into its own manual.
var asciidocLink = regexp.MustCompile(`xref:\S+?\[(.*?)\]`)

func plainText(text string) string {
	return strings.Join(strings.Fields(asciidocLink.ReplaceAllString(text, "$1")), " ")
}

func cell(text string) string { return strings.ReplaceAll(plainText(text), "|", `\|`) }
