# Replicates every event of EventStoreDB into a data stream, each exactly once.
# The template gets mappings that suit any payload; see docs/eventstore.md.
input:
  eventstore:
    connection_string: "${ESFERRY_ESDB_URL:esdb://localhost:2113?tls=false}"
    format: document
    checkpoint:
      file: "${ESFERRY_CHECKPOINT:events.checkpoint}"

output:
  elasticsearch:
    # Set ESFERRY_CLOUD_ID and ESFERRY_API_KEY for Elastic Cloud, or else ESFERRY_URL.
    urls: ["${ESFERRY_URL:}"]
    cloud_id: "${ESFERRY_CLOUD_ID:}"
    api_key: "${ESFERRY_API_KEY:}"
    index: "${ESFERRY_INDEX:events}"
    data_stream:
      enabled: true
      template:
        shards: 1
        replicas: 1
      lifecycle:
        tiers:
          - tier: hot
            priority: 100
            rollover: {max_age: 10d, max_size: 50gb, max_docs: 100000000}
          - tier: warm
            min_age: 20d
            force_merge: {max_num_segments: 1}
            read_only: true
