# Indexes each line of stdin with a call of its own, and waits until it is searchable.
input:
  document_file:
    paths: ["-"]

output:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    id: ${! this.order_id }
    api: single
    refresh: wait_for
