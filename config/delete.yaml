# Deletes the orders that a file names. One that is already gone counts as done.
input:
  document_file:
    paths: ["${ESFERRY_FILE:cancelled.jsonl}"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    action: delete
    id: ${! this.order_id }
