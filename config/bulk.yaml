# Loads files into an index with the bulk API, each document under its own id.
input:
  document_file:
    paths: ["${ESFERRY_FILE:orders*.jsonl}"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    id: ${! this.order_id }
