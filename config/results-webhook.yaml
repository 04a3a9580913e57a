# Loads a file, and posts what became of each document to a webhook, as JSON arrays.
input:
  document_file:
    paths: ["${ESFERRY_FILE:orders.jsonl}"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    id: ${! this.order_id }
    results:
      processors:
        - archive: {format: json_array}
      http_client:
        url: "${ESFERRY_WEBHOOK:http://localhost:8080/indexed}"
        headers: {Content-Type: application/json}
