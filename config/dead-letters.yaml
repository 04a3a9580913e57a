# Keeps what the server rejects, with the reason, and goes on. Once the cause is fixed:
#   esferry copy rejects.jsonl http://localhost:9200/orders
input:
  document_file:
    paths: ["${ESFERRY_FILE:orders.jsonl}"]

output:
  fallback:
    - elasticsearch:
        urls: ["${ESFERRY_URL:http://localhost:9200}"]
        index: "${ESFERRY_INDEX:orders}"
        id: ${! this.order_id }
    - document_file:
        path: "${ESFERRY_REJECTS:rejects.jsonl}"
        format: rejects
        mode: append
