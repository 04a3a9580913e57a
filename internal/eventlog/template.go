package eventlog

// Settings are the index settings for documents of events. Elasticsearch and
// OpenSearch take the same, as they do Mappings.
//
// The default of 1,000 fields is used up by a few dozen event types. With that
// many, a search that names no field must not fan out to all of them.
const Settings = `{
  "mapping.total_fields.limit": 10000,
  "query.default_field": ["allText", "messageId", "messageType", "stream", "unindexed.message", "unindexed.reason"]
}`

// Mappings map the envelope, and payloads of which nothing is known. A field's
// first value fixes its type, so each type is the widest of its kind:
//
//   - A whole number is a double, or a later 10.99 would count as 10. Its
//     subfield "exact" tells apart ids beyond a double's 53 bits.
//   - A date is a keyword with the subfield "date", or a later "unknown" would
//     be refused.
//   - A keyword takes up to 8,191 characters, which is all that fit in a term.
//     Words are found through the one field "allText".
const Mappings = `{
  "dynamic_date_formats": ["strict_date_optional_time"],
  "dynamic_templates": [
    {"whole_numbers": {"match_mapping_type": "long", "mapping": {"type": "double", "fields": {"exact": {"type": "keyword", "ignore_above": 64}}}}},
    {"fractions": {"match_mapping_type": "double", "mapping": {"type": "double"}}},
    {"dates": {"match_mapping_type": "date", "mapping": {"type": "keyword", "ignore_above": 8191, "fields": {"date": {"type": "date", "ignore_malformed": true}}}}},
    {"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword", "ignore_above": 8191, "copy_to": "allText"}}}
  ],
  "properties": {
    "@timestamp": {"type": "date"},
    "messageId": {"type": "keyword"},
    "messageType": {"type": "keyword", "ignore_above": 8191},
    "contentType": {"type": "keyword"},
    "stream": {"type": "keyword", "ignore_above": 8191},
    "streamPosition": {"type": "long"},
    "globalPosition": {"type": "long"},
    "message": {"type": "object"},
    "metadata": {"type": "object"},
    "allText": {"type": "text", "norms": false},
    ` + unindexedMapping + `
  }
}`

// ReservedMappings is the part of Mappings that an index made by someone else
// must be given before it runs out of fields.
const ReservedMappings = `{"properties": {` + unindexedMapping + `}}`

const unindexedMapping = `"unindexed": {"properties": {
      "reason": {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 4096}}},
      "message": {"type": "text", "norms": false},
      "messageBase64": {"type": "binary"},
      "metadata": {"type": "text", "norms": false},
      "metadataBase64": {"type": "binary"}
    }}`
