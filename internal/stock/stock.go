// Package stock replaces those of Benthos's own components that can lose data
// and still exit 0, or never end. Ours take the same config and give the same
// messages. Only our binary has them: the bundle replaces nothing in a host.
package stock

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Replace puts this package's components in the place of env's.
func Replace(env *service.Environment) error {
	return errors.Join(
		env.RegisterBatchInput("file", fileInputSpec(), newScannedInput),
		env.RegisterBatchInput("stdin", stdinSpec(), newScannedInput),
		env.RegisterBatchInput("csv", csvSpec(), newCSVInput),
		env.RegisterBatchScannerCreator("lines", linesSpec(), newLinesScanner),
		env.RegisterBatchScannerCreator("json_documents", jsonDocumentsSpec(), newJSONDocumentsScanner),
		env.RegisterBatchOutput("stdout", stdoutSpec(), newStdoutOutput),
		env.RegisterBatchOutput("file", fileOutputSpec(), newFileOutput),
		replaceTracer(env),
	)
}
