package security

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/esferry/esferry/tests/rig"
)

// need is one filled cell of a table in docs/privileges.md.
type need struct{ side, level, privilege, without string }

// documentedNeeds reads a product's table, by column.
func documentedNeeds(t *testing.T, heading string) map[string][]need {
	_, section, found := strings.Cut(rig.ReadFile(t, rig.Path("docs/privileges.md")), "\n## "+heading+"\n")
	require.True(t, found)
	section, _, _ = strings.Cut(section, "\n#")
	var rows [][]string
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 2 && !strings.HasPrefix(line, "|-") {
			for i := range cells {
				cells[i] = strings.Trim(cells[i], " `")
			}
			rows = append(rows, cells[1:len(cells)-1])
		}
	}
	needs := map[string][]need{}
	for _, row := range rows[1:] {
		require.Len(t, row, len(rows[0]))
		for column := 3; column < len(row); column++ {
			if command := rows[0][column]; row[column] != "" {
				require.Contains(t, []string{"fails", "warns"}, row[column])
				needs[command] = append(needs[command], need{row[0], row[1], row[2], row[column]})
			}
		}
	}
	return needs
}

// trial is one run of a command, with all that it needs but for missing.
type trial struct {
	command        string
	missing        need
	source, target int // among the roles
}

// roleOf gives one side's needs on the names that match pattern.
func roleOf(needs []need, side, pattern string) (role rig.Role) {
	var privileges []string
	for _, n := range needs {
		if n.side == side && n.level == "cluster" {
			role.Cluster = append(role.Cluster, n.privilege)
		} else if n.side == side {
			privileges = append(privileges, n.privilege)
		}
	}
	if privileges != nil {
		role.Indices = []rig.Grant{on(pattern, privileges)}
	}
	return role
}

func TestEachCommandNeedsWhatTheDocsSay(t *testing.T) {
	onBoth(t, func(t *testing.T, f fixture) {
		needs := documentedNeeds(t, f.name)
		require.Len(t, needs, len(commands))
		var roles []rig.Role
		enrol := func(role rig.Role) int {
			if at := slices.IndexFunc(roles, func(known rig.Role) bool { return fmt.Sprint(known) == fmt.Sprint(role) }); at >= 0 {
				return at
			}
			roles = append(roles, role)
			return len(roles) - 1
		}
		var trials []trial
		for command := range commands {
			require.NotEmpty(t, needs[command])
			for _, missing := range append([]need{{}}, needs[command]...) {
				held := slices.DeleteFunc(slices.Clone(needs[command]), func(n need) bool { return n == missing })
				trials = append(trials, trial{command, missing, enrol(roleOf(held, "source", f.Name("source*"))), enrol(roleOf(held, "target", f.Name("target*")))})
			}
		}
		users, sources := f.NewUsers(roles...), f.newSources()
		for number, trial := range trials {
			name := trial.command + "/with all"
			if trial.missing != (need{}) {
				name = fmt.Sprint(trial.command, "/without ", trial.missing.side, " ", trial.missing.level, " ", strings.ReplaceAll(trial.missing.privilege, "/", " "))
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := run{
					fixture: fixture{rig.ServerAt(t, f.URL), f.product, t}, sources: sources,
					reader: users[trial.source], writer: users[trial.target], target: f.Name(fmt.Sprint("target-", number, "-x")),
				}
				result, requireDone := commands[trial.command](r)
				switch trial.missing.without {
				case "fails":
					result.Failed()
					require.Regexp(t, `403|privilege|grant`, result.Stderr)
					return
				case "warns":
					require.NotEmpty(t, warnings(result.Succeeded()))
				default:
					require.Empty(t, warnings(result.Succeeded()))
				}
				requireDone(trial.missing == need{})
			})
		}
	})
}

// warnings are the lines of stderr that a run with every privilege does not print.
func warnings(result rig.Result) []string {
	usual := []string{"esferry: read ", "esferry: equal: ", "esferry: repair", "deletes cannot be seen", "esferry: stop"}
	return slices.DeleteFunc(slices.Collect(strings.Lines(result.Stderr)), func(line string) bool {
		return slices.ContainsFunc(usual, func(text string) bool { return strings.Contains(line, text) })
	})
}
