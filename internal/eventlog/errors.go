package eventlog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// MisfitError says that the position to go on from is not one of this log.
type MisfitError struct {
	// Reason completes "the position ...".
	Reason string
	// short is set if the log merely ends too early, as it also does on a node
	// that has yet to catch up with the others.
	short bool
}

func (e *MisfitError) Error() string { return "the position " + e.Reason }

// finalError marks one of our own errors as beyond the help of a retry.
type finalError struct{ error }

func finalf(format string, args ...any) error { return finalError{fmt.Errorf(format, args...)} }

var errStreamDeleted = errors.New("the stream was deleted")

// grpcStatus finds the server's verdict. The client hands it over raw in the
// middle of a subscription, and wrapped or replaced everywhere else.
func grpcStatus(err error) (code codes.Code, message string) {
	var carrier interface{ GRPCStatus() *status.Status }
	if errors.As(err, &carrier) {
		return carrier.GRPCStatus().Code(), carrier.GRPCStatus().Message()
	}
	return codes.OK, err.Error()
}

func hasCode(err error, want codes.Code) bool {
	if err == nil {
		return false
	}
	code, _ := grpcStatus(err)
	return code == want
}

func hasClientCode(err error, want esdb.ErrorCode) bool {
	var clientErr *esdb.Error
	return errors.As(err, &clientErr) && clientErr.Code() == want
}

// finalCause returns err with its remedy if no retry can help, and otherwise nil.
func (r *Reader) finalCause(err error) error {
	var misfit *MisfitError
	if errors.As(err, &misfit) {
		if misfit.short && r.subscribed {
			return nil
		}
		return err
	}
	code, message := grpcStatus(err)
	lower := strings.ToLower(message)
	switch {
	case errors.As(err, new(finalError)):
		return err
	case errors.Is(err, errStreamDeleted), hasClientCode(err, esdb.ErrorCodeStreamDeleted),
		code == codes.FailedPrecondition && strings.Contains(lower, "deleted"):
		return fmt.Errorf("stream %q was deleted", r.Stream)
	case code == codes.Unauthenticated:
		return fmt.Errorf("authentication failed (%s); check the user name and password%s", message, r.credentialsNote())
	case code == codes.PermissionDenied:
		return fmt.Errorf("access denied to %s (%s); by default $all and other $ streams need a user in $admins, and creating a group one in $ops%s",
			r.Stream, message, r.credentialsNote())
	case code == codes.InvalidArgument:
		return fmt.Errorf("the server refuses to read %s from %s: %s", r.Stream, r.describe(r.cursor), message)
	case code == codes.Unimplemented, hasClientCode(err, esdb.ErrorCodeUnsupportedFeature):
		return fmt.Errorf("the server does not offer this kind of subscription: %s", message)
	case code == codes.ResourceExhausted && strings.Contains(lower, "larger than max"):
		return fmt.Errorf("the event after %s is larger than the 17 MiB that can be read: %s", r.describe(r.cursor), message)
	case code == codes.FailedPrecondition && !r.subscribed:
		// Later on, the place that fills a group may be our own dead connection.
		return fmt.Errorf("the server refuses the subscription: %s", message)
	case strings.Contains(lower, "x509:"):
		return fmt.Errorf("its certificate is not trusted (%s); name the authority with tlsCaFile in the connection string", message)
	case strings.Contains(lower, "does not look like a tls handshake"):
		return errors.New("it does not use TLS; add tls=false to the connection string")
	}
	return nil
}

func (r *Reader) credentialsNote() string {
	if r.Connection.dropsCredentials() {
		return "; with tls=false no credentials are sent"
	}
	return ""
}

// briefly strips the client's layers of wrapping from a passing error.
func briefly(err error) string {
	_, message := grpcStatus(err)
	return message
}
