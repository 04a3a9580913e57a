# One of the host's inputs, where Kafka or S3 would stand, into esferry's output.
http:
  enabled: false

input:
  generate:
    count: 100
    interval: ""
    mapping: 'root = {"order_id": counter()}'

pipeline:
  threads: 1 # more would reorder messages

output:
  # The host's input would replay a rejected message for ever.
  fallback:
    - elasticsearch:
        urls: ["${ESFERRY_URL:http://localhost:9200}"]
        index: "${ESFERRY_INDEX:orders}"
        id: ${! this.order_id }
    - document_file: {path: rejects.jsonl, format: rejects, mode: append}
