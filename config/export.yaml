# Exports the paid orders to a dump, which appears whole or not at all.
input:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    query:
      match: {status: paid}

output:
  document_file:
    path: "${ESFERRY_FILE:paid-orders.jsonl.zst}"
    format: dump
    mode: replace
