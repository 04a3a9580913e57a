package stock

import (
	"fmt"
	"io"
)

// maxRecordBytes is above the largest request that a search server takes by default.
const maxRecordBytes = 128 << 20

// recordLimit bounds what a decoder that has no limit of its own reads for one record.
type recordLimit struct{ io.LimitedReader }

func newRecordLimit(stream io.Reader) *recordLimit {
	return &recordLimit{io.LimitedReader{R: stream, N: maxRecordBytes}}
}

// renew is called before each record.
func (l *recordLimit) renew() { l.N = maxRecordBytes }

func (l *recordLimit) Read(p []byte) (int, error) {
	if l.N <= 0 {
		return 0, fmt.Errorf("the record is over the limit of %d MiB", maxRecordBytes>>20)
	}
	return l.LimitedReader.Read(p)
}
