# Loads events into a data stream, which it creates with its template and its
# lifecycle policy: ILM on Elasticsearch, ISM on OpenSearch. Each event needs an
# @timestamp. Running it again stores nothing twice, also after a rollover.
input:
  document_file:
    paths: ["${ESFERRY_FILE:events*.jsonl}"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:events}"
    id: ${! this.event_id }
    data_stream:
      enabled: true
      template:
        shards: 1
        replicas: 1
        mappings:
          properties:
            event_id: {type: keyword}
      lifecycle:
        tiers:
          - {tier: hot, priority: 100, rollover: {max_age: 10d, max_size: 50gb, max_docs: 100000000}}
          - {tier: warm, min_age: 20d, force_merge: {max_num_segments: 1}, read_only: true}
          - {tier: delete, min_age: 90d, delete: true}
