package elasticsearch

import (
	"bytes"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/tidwall/gjson"

	"github.com/esferry/esferry/internal/adapter"
	"github.com/esferry/esferry/internal/cluster"
	"github.com/esferry/esferry/internal/rawjson"
	"github.com/esferry/esferry/internal/scan"
)

// messageMaker turns hits into messages.
type messageMaker struct {
	inBody   bool // include_metadata
	versions bool // include_version
}

func (m messageMaker) batch(hits []scan.Hit) service.MessageBatch {
	batch := make(service.MessageBatch, len(hits))
	var index any // boxed once for all hits that share it
	for i := range hits {
		hit := &hits[i]
		if i == 0 || hit.Index != hits[i-1].Index {
			index = hit.Index
		}
		body := hit.Source
		if m.inBody {
			body = withMetadata(hit)
		}
		msg := service.NewMessage(body)
		msg.MetaSetMut(adapter.MetaID, hit.ID)
		msg.MetaSetMut(adapter.MetaIndex, index)
		msg.MetaSetMut(adapter.MetaPipeline, cluster.NoPipeline)
		if hit.Routing != "" {
			msg.MetaSetMut(adapter.MetaRouting, hit.Routing)
		}
		if hit.Score != nil {
			if score, err := strconv.ParseFloat(string(hit.Score), 64); err == nil {
				msg.MetaSetMut("_score", score)
			}
		}
		if m.versions {
			msg.MetaSetMut("_version", hit.Version)
			msg.MetaSetMut("_seq_no", hit.SeqNo)
			msg.MetaSetMut("_primary_term", hit.PrimaryTerm)
		}
		batch[i] = msg
	}
	return batch
}

// withMetadata puts _id, _index and _score in front of the source's own fields.
func withMetadata(hit *scan.Hit) []byte {
	const roomForMetadata = 64
	body := make([]byte, 0, len(hit.Source)+len(hit.ID)+len(hit.Index)+roomForMetadata)
	body = rawjson.AppendString(append(body, `{"_id":`...), hit.ID)
	body = rawjson.AppendString(append(body, `,"_index":`...), hit.Index)
	// Unlike the other two, _score is a name that a document may use itself.
	if !bytes.Contains(hit.Source, []byte(`"_score"`)) || !gjson.GetBytes(hit.Source, "_score").Exists() {
		body = append(body, `,"_score":`...)
		if hit.Score == nil {
			body = append(body, "null"...)
		}
		body = append(body, hit.Score...)
	}
	members := rawjson.Trim(hit.Source[1:])
	if !bytes.HasPrefix(members, []byte("}")) {
		body = append(body, ',')
	}
	return append(body, members...)
}
