package eventlog

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func sample(data, metadata string) Event {
	return newEvent(&esdb.RecordedEvent{
		EventID: uuid.MustParse("0b2f7a52-6f0e-4c0a-9d55-3f1c1c7e9a10"), EventType: "Placed", ContentType: "application/json",
		StreamID: "order-1", EventNumber: 3, Position: esdb.Position{Commit: 9007199254740993, Prepare: 1},
		CreatedDate: time.Date(2026, 1, 2, 3, 4, 5, 123456700, time.UTC), Data: []byte(data), UserMetadata: []byte(metadata),
	})
}

const sampleEnvelope = `{"@timestamp":"2026-01-02T03:04:05.1234567Z","messageId":"0b2f7a52-6f0e-4c0a-9d55-3f1c1c7e9a10","messageType":"Placed",` +
	`"contentType":"application/json","stream":"order-1","streamPosition":3,"globalPosition":9007199254740993,`

// Ids and documents are stored, so a change to these texts doubles users' events.
func TestIDAndDocumentNeverChange(t *testing.T) {
	assert.Equal(t, "GIbK8iPx_rzcmVCmw9VkZKk5Ah1i", sample("", "").ID())
	for _, c := range []struct{ data, metadata, want string }{
		{
			`{"z":9223372036854775807, "a":1.10}`, `{"s":"x","n":1.50,"o":{"a":[1]},"b":true,"none":null}`,
			`"message":{"z":9223372036854775807, "a":1.10},"metadata":{"s":"x","n":"1.50","o":"{\"a\":[1]}","b":"true","none":null}}`,
		},
		{"\uFEFF{\r\n \"a\": 1\r\n}\r\n", "null", `"message":{"a":1},"metadata":null}`},
		{`[1]`, ``, `"message":null,"metadata":null,"unindexed":{"reason":"the payload is not a JSON object","message":"[1]"}}`},
		{``, `{}`, `"message":null,"metadata":{},"unindexed":{"reason":"the payload is empty","message":""}}`},
		{`{}`, `id=7`, `"message":{},"metadata":null,"unindexed":{"reason":"the metadata is not JSON","metadata":"id=7"}}`},
		{"{\"a\":\"\xff\"}", ``, `"message":null,"metadata":null,"unindexed":{"reason":"the payload is not JSON","messageBase64":"eyJhIjoi/yJ9"}}`},
	} {
		document, indexed := sample(c.data, c.metadata).Document()
		assert.Equal(t, sampleEnvelope+c.want, string(document))
		assert.Equal(t, indexed, !HasUnindexed(document))
	}
}

func TestAnUnknownPositionIsLeftOut(t *testing.T) {
	event := sample("{}", "")
	event.record.Position.Commit = math.MaxUint64
	document, _ := event.Document()
	assert.NotContains(t, string(document), fieldGlobalPosition)
}

func TestSimplifySetsOnePartAsideAtATime(t *testing.T) {
	first, _ := sample(`{"a":1}`, `{"k":"v"}`).Document()
	second := Simplify(first, "full")
	assert.Equal(t, sampleEnvelope+`"message":null,"metadata":{"k":"v"},"unindexed":{"reason":"full","message":"{\"a\":1}"}}`, string(second))
	third := Simplify(second, "full")
	assert.Equal(t, sampleEnvelope+`"message":null,"metadata":null,"unindexed":{"reason":"full","message":"{\"a\":1}","metadata":"{\"k\":\"v\"}"}}`, string(third))
	assert.Nil(t, Simplify(third, "full"))
	assert.Equal(t, `{"a":1}`, gjson.GetBytes(Simplify(first, "failed to parse field [metadata.k]"), fieldMessage).Raw)
	assert.Nil(t, Simplify([]byte(`{"message":"a log line"}`), "full"))
}

func TestEveryFormIsJSONFromWhichThePayloadComesBack(t *testing.T) {
	content := rapid.OneOf(
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.String(),
		rapid.Map(rapid.MapOf(rapid.String(), rapid.String()), func(m map[string]string) string {
			text, _ := json.Marshal(m)
			return string(text)
		}),
	)
	rapid.Check(t, func(t *rapid.T) {
		data := content.Draw(t, "data")
		event := sample(data, content.Draw(t, "metadata"))
		event.record.StreamID = rapid.String().Draw(t, "stream")
		event = newEvent(event.record)
		for document, _ := event.Document(); document != nil; document = Simplify(document, rapid.String().Draw(t, "reason")) {
			require.True(t, utf8.Valid(document) && !bytes.ContainsAny(document, "\r\n"))
			var parsed struct {
				Message   json.RawMessage
				Unindexed struct{ Message, MessageBase64 string }
			}
			require.NoError(t, json.Unmarshal(document, &parsed))
			binary, err := base64.StdEncoding.DecodeString(parsed.Unindexed.MessageBase64)
			require.NoError(t, err)
			recovered := parsed.Unindexed.Message + string(binary)
			if string(parsed.Message) != "null" {
				recovered = string(parsed.Message)
			}
			require.Equal(t, data, recovered)
			require.True(t, NamesDocument(event.ID(), document))
			require.False(t, NamesDocument("order-1", document))
		}
	})
}
