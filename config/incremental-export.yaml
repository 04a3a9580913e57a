# Exports an index. A run that was killed goes on where it was, and each later
# one adds the documents that have been written since.
input:
  elasticsearch:
    urls: ["${ESFERRY_URL:http://localhost:9200}"]
    index: "${ESFERRY_INDEX:orders}"
    checkpoint: {file: export.checkpoint}

output:
  document_file:
    path: export.jsonl.zst
    format: dump
